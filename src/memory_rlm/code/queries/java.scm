(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(compact_constructor_declaration name: (_) @name) @method
(annotation_type_element_declaration name: (_) @name) @method
(field_declaration
  [(modifiers "static" "final") (modifiers "final" "static")]
  declarator: (_ name: (_) @name)) @constant
(constant_declaration declarator: (_ name: (_) @name)) @constant

(import_declaration [(identifier) (scoped_identifier)] @import)
