(function_definition declarator: (_) @declarator) @function

(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(type_definition
  type: [(struct_specifier !name body: (_)) (union_specifier !name body: (_))] @struct
  declarator: (type_identifier) @name)
(type_definition type: (enum_specifier !name body: (_)) @enum declarator: (type_identifier) @name)
(type_definition declarator: (_) @declarator) @type

; Prototypes are among these: the declarator tells them apart.
((declaration (type_qualifier) @_qualifier declarator: (_) @declarator) @constant
 (#any-of? @_qualifier "const" "constexpr"))
(declaration declarator: (_) @declarator) @variable
(compound_statement) @local

(preproc_function_def name: (_) @name) @macro
((preproc_def name: (_) @name value: (_) @_value) @macro (#not-match? @_value "^1\\s*$"))
; Not include guards.
((preproc_def name: (_) @name) @macro (#not-match? @name "_(H|HH|HPP|INCLUDED)_*$"))

(preproc_include path: (_) @import)
(preproc_arg) @code
