# shellcheck shell=sh disable=SC2154
# A part of go-exec.sh, for a package that has hit probes. A probe cannot tell Go's tests apart, so each runs alone.

key=$here

# The first argument has a test's name on each line. If it has none, the whole package runs.
run_tests() {
  names=$(echo "$1" | grep . | tr '\n' '|')
  shift
  run_limited "$@" -test.failfast ${names:+"-test.run=^(${names%|})\$"}
}

# shellcheck source=/dev/null
. "$folder/hooks/shell/trials.sh"

is_steady=yes
# shellcheck disable=SC2013
for name in $(sed -n "s/^$mark--- [PF][A-Z]*: \([^ /]*\) (.*/\1/p" "$log" | sort -u); do
  REVIEWRUN_TEST=$key$tab$name "$binary" "$@" "-test.run=^$name\$" >/dev/null 2>&1 </dev/null || is_steady=
done
if [ "$is_steady" ]; then try_mutants "$@"; fi
