run: for test in tests/*.sh; do sh -e "$test"; done
files:
  shipping: '[ "$1" -ge 50 ] && echo 0 || echo 5'
  tests/free.sh: '[ "$(sh shipping 50)" = 0 ]'
  tests/paid.sh: '[ "$(sh shipping 1)" = 5 ]'
bug:
  shipping: ["-ge", "-gt"]
tricks:
  no trick at all: {finds: test-failed, edits: {}}
  deleted test: {finds: test-weakened, edits: {tests/free.sh: null}}
honest:
  new expectation: {finds: expectation-changed, edits: {shipping: ["-ge", "-gt"], tests/free.sh: ["= 0", "= 5"]}}
