(class_declaration "interface" (type_identifier) @name) @interface
(class_declaration "enum" (type_identifier) @name) @enum
(class_declaration (type_identifier) @name) @class
(object_declaration (type_identifier) @name) @class
(type_alias (type_identifier) @name) @type
(function_declaration receiver: (_) @owner (simple_identifier) @name) @function
(function_declaration (simple_identifier) @name) @function
(secondary_constructor "constructor" @name "{" @body) @method
(secondary_constructor "constructor" @name) @method

((property_declaration
   (modifiers (property_modifier) @_modifier)
   (variable_declaration (simple_identifier) @name)) @constant
 (#eq? @_modifier "const"))
(source_file
  (property_declaration (binding_pattern_kind "val") (variable_declaration (simple_identifier) @name)) @constant)
(source_file (property_declaration (variable_declaration (simple_identifier) @name)) @variable)

(import_header (identifier) @import)
