; One symbol for each selector, so that any of them finds the rule.
((rule_set (selectors (_) @name)) @rule (#not-match? @name "^/[*/]"))
(keyframes_statement (keyframes_name) @name (keyframe_block_list) @body) @keyframes

(import_statement [(string_value) @import (call_expression (arguments (_) @import))])
