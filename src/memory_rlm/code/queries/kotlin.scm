(class_declaration "interface" name: (identifier) @name) @interface
(class_declaration (modifiers (class_modifier "enum")) name: (identifier) @name) @enum
(class_declaration name: (identifier) @name) @class
(object_declaration name: (identifier) @name) @class
(type_alias type: (identifier) @name) @type
(function_declaration [(user_type) (nullable_type) (parenthesized_type)] @owner . name: (identifier) @name) @function
(function_declaration name: (identifier) @name) @function
(secondary_constructor "constructor" @name) @method

((property_declaration
   (modifiers (property_modifier) @_modifier)
   (variable_declaration (identifier) @name)) @constant
 (#eq? @_modifier "const"))
(source_file
  (property_declaration "val" (variable_declaration (identifier) @name) (getter)? @body) @constant)
(source_file
  (property_declaration (variable_declaration (identifier) @name) (getter)? @body) @variable)

(import (qualified_identifier) @import)

[(string_literal) (multiline_string_literal)] @text
