# shellcheck shell=bash
# Node.js and npm.

fill_layer() {
  add_conda nodejs=22
  rm -rf usr/local/include
}
