# shellcheck shell=sh
# Read before the project's command, in its shell. It sets the ways in, through which each runner finds its hook.

reviewrun_enter() {
  export PYTHONPATH="$REVIEWRUN_TESTS/hooks/python${PYTHONPATH:+:$PYTHONPATH}"
  export NODE_OPTIONS="--require \"$REVIEWRUN_TESTS/hooks/node/start.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"

  # A command may reset those two, and go and cargo have nothing like them. Each wrapper has a folder of its own.
  for reviewrun_name in python python3 pytest coverage node go cargo; do
    if command -v "$reviewrun_name" >/dev/null; then
      PATH=$REVIEWRUN_TESTS/bin/$reviewrun_name:$PATH
    fi
  done

  # A virtual environment's programs are started by their paths, past any wrapper. The file may outlive the hooks.
  reviewrun_line="import os, sys; os.path.exists('$REVIEWRUN_TESTS/request.json') and \
(sys.path.append('$REVIEWRUN_TESTS/hooks/python'), __import__('reviewrun_start'))"
  find "$REVIEWRUN_TESTS/../../src" "$HOME" -maxdepth 6 \
    \( -name node_modules -o -name .git -o -name target -o -name lib -o -name .cargo -o -name .npm -o -name go-build \
    -o -path "$HOME/go" \) -prune -o -name pyvenv.cfg -print 2>/dev/null |
    while read -r settings; do
      for packages in "${settings%/*}"/lib/*/site-packages; do
        if [ -w "$packages" ]; then
          echo "$reviewrun_line" >"$packages/reviewrun.pth"
        fi
      done
    done
}
reviewrun_enter
