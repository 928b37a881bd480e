; Read together with c.scm.
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @module
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @trait

((field_declaration (storage_class_specifier) (type_qualifier) @_qualifier declarator: (_) @declarator) @constant
 (#any-of? @_qualifier "const" "constexpr"))
; Of these, only the methods are kept.
(field_declaration declarator: [(function_declarator) (pointer_declarator) (reference_declarator)] @declarator) @function
(function_definition declarator: (operator_cast "operator" @name)) @function
