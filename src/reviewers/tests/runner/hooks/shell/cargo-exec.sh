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
  if [ -z "$listed" ] || [ "${#threads}" -gt 100000 ] || echo "$labels" | cut -f 2 | grep -qvFx "$listed"; then
    run_limited "$@"
    return
  fi
  # The binary cannot stop at a failure, and most mutants fail one of the first tests.
  # shellcheck disable=SC2086
  set -- $threads
  for _ in 1 2 3; do
    run_limited --exact --include-ignored "$1" || return
    shift
    if [ $# = 0 ]; then return 0; fi
  done
  run_limited --exact --include-ignored "$@"
}

# A doc test or a binary with no harness has only its main thread, and would run in place of listing.
listed=
if grep "	$key	" "${folder%/tests}/probes/hits" | grep -qv '	main$'; then
  listed=$("$binary" --list 2>/dev/null </dev/null | sed -n 's/: test$//p')
fi

# shellcheck source=/dev/null
. "$folder/hooks/shell/trials.sh"
try_mutants "$@"
exit 0
