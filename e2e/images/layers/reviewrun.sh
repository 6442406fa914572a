# shellcheck shell=bash
# The binaries alone, since this layer changes with every build. The Dockerfile has the same layout.

BIN_DIR=$(realpath -m "${REVIEWRUN_BIN_DIR:-$REPO/target/debug}")
BINARIES=("$BIN_DIR/reviewrun" "$BIN_DIR/reviewrun-shim")

layer_inputs() {
  local binary
  for binary in "${BINARIES[@]}"; do
    [[ -x $binary ]] || die "$binary is missing: build it, or set REVIEWRUN_BIN_DIR."
  done
  stat --dereference --format '%n %s %y' "${BINARIES[@]}"
}

fill_layer() { install -D -t usr/local/bin "${BINARIES[@]}"; }
