(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @trait
(type_item name: (_) @name) @type
(associated_type name: (_) @name) @type
(mod_item name: (_) @name) @module
(const_item name: (_) @name) @constant
(static_item (mutable_specifier) name: (_) @name) @variable
(static_item name: (_) @name) @constant
(macro_definition name: (_) @name . _ @body) @macro
(impl_item type: (_) @owner) @scope

(use_declaration argument: [(identifier) (scoped_identifier)] @import)
(use_declaration argument: (use_as_clause path: (_) @import))
(use_declaration argument: (scoped_use_list path: (_) @import))
(use_declaration argument: (use_wildcard (_) @import))
(use_declaration
  argument: (use_list [(identifier) @import (scoped_identifier) @import (scoped_use_list path: (_) @import)]))
(extern_crate_declaration name: (_) @import)
