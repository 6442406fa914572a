#!/bin/sh
# shellcheck shell=sh
# Stands first on PATH, as bin/NAME/NAME, for a program that needs help to find its hook.

name=${0##*/}
own=${0%/*}
folder=${own%/bin/*}

# A version manager's shim looks along PATH again, and must not come back here.
rest=:$PATH:
while [ "$rest" != "${rest#*:"$own":}" ]; do
  rest=${rest%%:"$own":*}:${rest#*:"$own":}
done
rest=${rest#:}
PATH=${rest%:}

# Whether a test started this process.
is_nested() {
  pid=$PPID
  while [ "$pid" -gt 1 ] && read -r stat 2>/dev/null <"/proc/$pid/stat"; do
    if [ -e "$folder/runners/$pid" ]; then return 0; fi
    stat=${stat##*) ? }
    pid=${stat%% *}
  done
  return 1
}

# Starts a log, which Rust reads after the run. Its first line is the folder that the program ran in.
begin_log() {
  if [ -d "$folder/../probes/late" ]; then "$folder/hooks/shell/lay-late.sh"; fi
  : >"$folder/runners/$$"
  trap 'rm -f "$folder/runners/$$"' EXIT
  log=$folder/logs/$$
  pwd -P >"$log"
  printf '{"event":"log","kind":"%s","name":"%s"}\n' "$1" $$ >>"$folder/events"
}

case $name in
  go | cargo)
    # shellcheck source=/dev/null
    . "$folder/hooks/shell/$name.sh"
    ;;
  node)
    case ${NODE_OPTIONS:-} in
      *"$folder/hooks/node/start.cjs"*) ;;
      *) export NODE_OPTIONS="--require \"$folder/hooks/node/start.cjs\" ${NODE_OPTIONS:-}" ;;
    esac
    ;;
  *)
    case ${PYTHONPATH:-} in
      "$folder/hooks/python"*) ;;
      *) export PYTHONPATH="$folder/hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
exec "$name" "$@"
