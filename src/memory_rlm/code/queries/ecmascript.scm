; What JavaScript and TypeScript share.
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(method_definition name: (_) @name) @method

(variable_declarator
  name: (identifier) @name
  value: [(arrow_function body: (_) @body)
          (function_expression body: (_) @body)
          (generator_function body: (_) @body)]) @function
(variable_declarator name: (identifier) @name value: (class body: (_) @body)) @class

; React's wrappers return the function that they are given.
((variable_declarator
   name: (identifier) @name
   value: (call_expression
     function: [(identifier) @_wrapper (member_expression property: (_) @_wrapper)]
     arguments: (arguments . [(arrow_function body: (_) @body) (function_expression body: (_) @body)]))) @function
 (#any-of? @_wrapper "memo" "forwardRef" "useCallback"))

(pair key: (property_identifier) @name value: (function_expression body: (_) @body)) @method
; Arrows elsewhere are mostly callbacks among a call's options.
(variable_declarator
  value: (object (pair key: (property_identifier) @name value: (arrow_function body: (_) @body)) @method))

((assignment_expression
   left: (member_expression
     object: (member_expression object: (_) @owner property: (_) @_prototype)
     property: (_) @name)
   right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @method
 (#eq? @_prototype "prototype"))
((assignment_expression
   left: (member_expression property: (_) @name)
   right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
 (#not-eq? @name "exports"))
((assignment_expression
   left: (member_expression property: (_) @_exports)
   right: (function_expression name: (_) @name) @function)
 (#eq? @_exports "exports"))
(assignment_expression right: (class name: (_) @name) @class)

((program
   (lexical_declaration "const" (variable_declarator name: (identifier) @name value: (_) @_value) @constant))
 (#not-match? @_value "^require\\("))
((program
   [(lexical_declaration "let" (variable_declarator name: (identifier) @name) @variable)
    (variable_declaration (variable_declarator name: (identifier) @name) @variable)])
 (#not-match? @variable "^\\S+\\s*=\\s*require\\("))
(export_statement (lexical_declaration "const" (variable_declarator name: (identifier) @name) @constant))
(export_statement (_ (variable_declarator name: (identifier) @name) @variable))

(import_statement source: (_) @import)
(export_statement source: (_) @import)
(call_expression function: (import) arguments: (arguments . (string) @import))
((call_expression function: (identifier) @_require arguments: (arguments . (string) @import))
 (#eq? @_require "require"))
