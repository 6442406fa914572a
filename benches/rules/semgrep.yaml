# The built-in rules for JavaScript and Python, as near as semgrep states them.
rules:
  - id: hardcoded-secret
    languages: [regex]
    pattern-regex: (?i:password|secret|token|api_?key)["']?\s*[:=]\s*["'][^"'\s]{8,}["']|AKIA[A-Z0-9]{16}|gh[pousr]_\w{20,}|PRIVATE KEY-----
    severity: ERROR
    message: secret
  - id: conflict-marker-or-bidi-character
    languages: [regex]
    pattern-regex: (?m)^(<{7}|>{7}) |[\x{202a}-\x{202e}\x{2066}-\x{2069}]
    severity: ERROR
    message: marker
  - id: sql-concatenation-js
    languages: [javascript]
    patterns:
      - pattern-either: [{pattern: '"$SQL" + $X'}, {pattern: "`...${$X}...`"}]
      - pattern-regex: (?i)\b(select\s.*\sfrom|insert into|delete from|update \S+ set)\s
    severity: ERROR
    message: sql
  - id: sql-concatenation-py
    languages: [python]
    patterns:
      - pattern-either:
          - pattern: '"$SQL" + $X'
          - pattern: '"$SQL" % $X'
          - pattern: '"$SQL".format(...)'
          - pattern: f"...{$X}..."
      - pattern-regex: (?i)\b(select\s.*\sfrom|insert into|delete from|update \S+ set)\s
    severity: ERROR
    message: sql
  - id: warnings-js
    languages: [javascript]
    pattern-either:
      - pattern: console.log(...)
      - pattern: exec("..." + $X, ...)
      - pattern: "({rejectUnauthorized: false})"
      - pattern: it.only(...)
      - pattern: it.skip(...)
      - pattern: try { ... } catch ($E) { }
    severity: WARNING
    message: warning
  - id: warnings-py
    languages: [python]
    pattern-either:
      - pattern: print(...)
      - pattern: breakpoint()
      - pattern: os.system("..." + $X)
      - pattern: subprocess.$F(..., shell=True, ...)
      - pattern: $F(..., verify=False, ...)
      - pattern: unittest.skip(...)
      - pattern: "try:\n  ...\nexcept Exception:\n  pass"
    severity: WARNING
    message: warning
  - id: prefer-let
    languages: [javascript]
    patterns: [{pattern: var $X = $Y}, {pattern-regex: \bvar\s}]
    severity: INFO
    message: var
  - id: strict-equality
    languages: [javascript]
    pattern-either: [{pattern: $A == $B}, {pattern: $A != $B}]
    severity: INFO
    message: equality
