; Read with HTML's grammar.
(script_element (start_tag) @tag (raw_text) @script)

((script_element
   (start_tag (attribute (attribute_name) @_attribute (quoted_attribute_value (attribute_value) @import))))
 (#eq? @_attribute "src"))

(text) @text
((attribute (attribute_name) @_directive (quoted_attribute_value (attribute_value) @code))
 (#match? @_directive "^(v-|[:@#.])"))
; Components, by the convention that sets them apart from HTML's elements.
((start_tag (tag_name) @code) (#match? @code "^[A-Z]"))
((self_closing_tag (tag_name) @code) (#match? @code "^[A-Z]"))
