#!/bin/sh
# shellcheck shell=sh disable=SC2034,SC2154,SC2317,SC2329
# Cargo's runner of each test binary while mutants are tried. The probes add each test's name to the binary's key.

folder=${0%/hooks/*}
binary=$1
shift
key=$$
started=$(date +%s)
REVIEWRUN_TEST=$key "$binary" "$@" || exit
grep -q "	$key	" "${folder%/tests}/probes/hits" || exit 0

# The first argument has a thread's name on each line. Unless they are all tests, the whole binary runs.
run_tests() {
  threads=$1
  shift
  case $threads in
    main | "") run_limited "$@" && return 0 || return 1 ;;
  esac
  listed=$("$binary" --list 2>/dev/null </dev/null | sed -n 's/: test$//p')
  if [ -z "$listed" ] || [ "${#threads}" -gt 100000 ] || echo "$threads" | grep -qvFx "$listed" ||
    echo "$labels" | grep -q "$tab\$"; then
    run_limited "$@"
  else
    # shellcheck disable=SC2086
    run_limited --exact --include-ignored $threads
  fi
}

# shellcheck source=/dev/null
. "$folder/hooks/shell/trials.sh"
try_mutants "$@"
exit 0
