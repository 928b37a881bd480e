(class_declaration declaration_kind: ["class" "actor"] name: (_) @name) @class
(class_declaration declaration_kind: "struct" name: (_) @name) @struct
(class_declaration declaration_kind: "enum" name: (_) @name) @enum
(class_declaration declaration_kind: "extension" name: (_) @owner) @scope
(protocol_declaration name: (_) @name) @interface
(typealias_declaration "typealias" . (type_identifier) @name) @type
(function_declaration "func" . _ @name) @function
(protocol_function_declaration "func" . _ @name) @method
(init_declaration "init" @name) @method
(deinit_declaration "deinit" @name) @method
(property_declaration (pattern (simple_identifier) @name) (computed_property) @body) @property

(source_file
  (property_declaration (value_binding_pattern "let") (pattern (simple_identifier) @name)) @constant)
(source_file (property_declaration (pattern (simple_identifier) @name)) @variable)
((property_declaration
   (modifiers (property_modifier) @_modifier)
   (value_binding_pattern "let")
   (pattern (simple_identifier) @name)) @constant
 (#eq? @_modifier "static"))

(import_declaration (identifier) @import)
