(class name: (_) @name) @class
(module name: (_) @name) @module
; A module's functions are methods too, wherever it is mixed in.
(module (body_statement (method name: (_) @name) @method))
(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(assignment left: (constant) @name) @constant

((call !receiver method: (_) @_method arguments: (argument_list . (string) @import))
 (#any-of? @_method "require" "require_relative" "load"))
