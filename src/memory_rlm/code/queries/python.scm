; Each pattern must start at the module, or at a node that holds one of the row's keywords.
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class

(module (type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @type)

(module
  [(expression_statement (assignment left: (identifier) @name) @variable)
   (expression_statement (assignment left: (pattern_list (identifier) @name)) @variable)
   (if_statement (block (expression_statement (assignment left: (identifier) @name) @variable)))
   (if_statement (_ (block (expression_statement (assignment left: (identifier) @name) @variable))))
   (try_statement (block (expression_statement (assignment left: (identifier) @name) @variable)))
   (try_statement (_ (block (expression_statement (assignment left: (identifier) @name) @variable))))])

(import_statement name: [(dotted_name) @import (aliased_import name: (_) @import)])
(import_from_statement module_name: (_) @import)
(future_import_statement "__future__" @import)
