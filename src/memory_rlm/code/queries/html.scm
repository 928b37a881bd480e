((_ (start_tag
      (attribute
        (attribute_name) @_attribute
        [(attribute_value) @name (quoted_attribute_value (attribute_value) @name)])
      ">" @body)) @id
 (#match? @_attribute "^[iI][dD]$"))
((self_closing_tag
   (attribute
     (attribute_name) @_attribute
     [(attribute_value) @name (quoted_attribute_value (attribute_value) @name)])) @id
 (#match? @_attribute "^[iI][dD]$"))

(script_element (start_tag) @tag (raw_text) @script)

((script_element
   (start_tag
     (attribute
       (attribute_name) @_attribute
       [(attribute_value) @import (quoted_attribute_value (attribute_value) @import)])))
 (#eq? @_attribute "src"))
((start_tag
   (tag_name) @_tag
   (attribute (attribute_name) @_attribute (quoted_attribute_value (attribute_value) @import)))
 (#eq? @_tag "link") (#eq? @_attribute "href") (#match? @import "\\.css($|\\?)"))

((attribute (attribute_name) @_attribute (quoted_attribute_value (attribute_value) @code))
 (#match? @_attribute "^on"))
