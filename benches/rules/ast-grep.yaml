# The built-in rules for JavaScript and Python, as near as ast-grep states them. It reads no other files.
id: javascript
language: javascript
rule:
  any:
    - {kind: variable_declarator, regex: "^\\w*(?i:password|secret|token|api_?key) = [\"'][^\"' ]{8,}"}
    - {kind: binary_expression, regex: "^[\"'](?i:select .* from|insert into|delete from|update \\S+ set) "}
    - {kind: template_string, regex: "^`(?i:select .* from|insert into|delete from|update \\S+ set) "}
    - pattern: console.log($$$)
    - pattern: exec($A + $B)
    - {kind: pair, regex: "^rejectUnauthorized: false"}
    - pattern: it.only($$$)
    - pattern: it.skip($$$)
    - {kind: catch_clause, regex: "^catch[^{]*\\{\\s*\\}$"}
    - kind: variable_declaration
    - pattern: $A == $B
    - pattern: $A != $B
---
id: python
language: python
rule:
  any:
    - {kind: assignment, regex: "^\\w*(?i:password|secret|token|api_?key) = [\"'][^\"' ]{8,}"}
    - {kind: binary_operator, regex: "^[\"'](?i:select .* from|insert into|delete from|update \\S+ set) "}
    - {kind: string, regex: "^f[\"'](?i:select .* from|insert into|delete from|update \\S+ set) "}
    - pattern: print($$$)
    - pattern: breakpoint()
    - pattern: os.system($A + $B)
    - {kind: keyword_argument, regex: "^(shell=True|verify=False)"}
    - pattern: unittest.skip($$$)
    - {kind: except_clause, regex: "^except( Exception)?:\\s*pass$"}
