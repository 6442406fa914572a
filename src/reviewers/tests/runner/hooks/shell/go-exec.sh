#!/bin/sh
# shellcheck shell=sh
# Runs one package's test binary in its folder. The log has that folder, its tests' definitions, an empty line, and the output.

folder=${0%/hooks/*}
log=$folder/logs/$$
# Under -test.v=test2json, this starts each line that the testing package itself prints.
mark=$(printf '\026')
here=$(pwd -P)

skip=
hide="s/$mark//g; /^=== /d; /^ *--- PASS/d"
for argument; do
  shift
  case $argument in
    -test.v=test2json) hide= ;;
    -test.v | -test.v=true) hide="s/$mark//g" ;;
    -test.skip=*) skip="${argument#*=}|" ;;
    # The usual flags for writing golden files.
    -update | --update | -update=true | -test.failfast*) ;;
    *) set -- "$@" "$argument" ;;
  esac
done
binary=$1
shift
if [ -e "$folder/go-folders" ]; then
  grep -qFx "$here" "$folder/go-folders" || exit 0
  set -- "$@" "-test.run=$(cat "$folder/go-tests")"
fi
if [ -e "$folder/stop-at-first-failure" ]; then set -- -test.failfast "$@"; fi

{
  echo "$here"
  grep -nE '^func (\(.*\) )?(Test|Example|Fuzz)' /dev/null ./*_test.go
  echo
} >"$log"
printf '{"event":"log","kind":"goTest","name":"%s"}\n' $$ >>"$folder/events"

run() {
  "$binary" -test.v=test2json "$@" >"$log.part" 2>&1
  code=$?
  cat "$log.part" >>"$log"
  sed "$hide" "$log.part"
}

# A test that panics ends the binary, so it is started again for the tests that are left.
has_panicked() {
  grep -aq '^panic: ' "$log.part" && grep -aq "^$mark--- FAIL" "$log.part" && ! grep -aqE "^$mark(PASS|FAIL)\$" "$log.part"
}

# Probes record their hits under the package's folder.
if [ "${REVIEWRUN_MEASURE:-}" ]; then
  export REVIEWRUN_TEST="$here	"
  # shellcheck disable=SC2034
  started=$(date +%s)
fi
run ${skip:+"-test.skip=${skip%|}"} "$@"
first_code=$code
finished=
while [ ! -e "$folder/stop-at-first-failure" ] && has_panicked; do
  before=$finished
  finished=$(sed -n "s/^$mark--- [A-Z]*: \([^ /]*\) (.*/\1/p" "$log" | sort -u | tr '\n' '|')
  if [ "$finished" = "$before" ]; then break; fi
  run "-test.skip=$skip^(${finished%|})\$" "$@"
done
if [ "${REVIEWRUN_MEASURE:-}" ] && grep -qF "	$here	" "$folder/../probes/hits"; then
  if [ "$skip" ]; then set -- "-test.skip=${skip%|}" "$@"; fi
  # shellcheck source=/dev/null
  . "$folder/hooks/shell/go-alone.sh"
fi
exit "$first_code"
