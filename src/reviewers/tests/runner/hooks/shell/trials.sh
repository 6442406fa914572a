# shellcheck shell=sh disable=SC2154
# A part of go-exec.sh and cargo-exec.sh. It runs a test binary again for each mutant that the binary has reached.
# They set `folder`, `binary`, `key`, `started` and the function `run_tests`.

probes=${folder%/tests}/probes
tab=$(printf '\t')
seconds=$(($(date +%s) - started))

# Runs the binary. Its processor time is limited, and so, more loosely, is the time that it may wait.
run_limited() {
  (
    # shellcheck disable=SC3045
    ulimit -c 0 && ulimit -t $((seconds * 5 + 1))
    if command -v timeout; then exec timeout -s KILL $((seconds * 10 + 10)) "$binary" "$@"; fi
    exec "$binary" "$@"
  )
} >/dev/null 2>&1 </dev/null

try_mutants() {
  [ -e "$probes/mutants" ] || return 0
  read -r deadline mutants <"$probes/mutants"
  for mutant in $mutants; do
    if [ -e "$probes/killed-$mutant" ]; then continue; fi
    labels=$(grep -F "$mutant$tab$key$tab" "$probes/hits" | grep "^$mutant$tab" | sort -u | cut -f 2-)
    if [ -z "$labels" ]; then continue; fi
    if [ "$(date +%s)" -ge "$deadline" ]; then break; fi
    if (export REVIEWRUN_MUTANT="$mutant" && run_tests "$(echo "$labels" | cut -f 2)" "$@"); then
      echo "$labels" | sed "s/^/$mutant${tab}passed$tab/" >>"$probes/trials"
    else
      : >"$probes/killed-$mutant"
      printf '%s\tkilled\t\n' "$mutant" >>"$probes/trials"
    fi
  done
}
