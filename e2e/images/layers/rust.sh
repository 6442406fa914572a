# shellcheck shell=bash
# cargo, rustc, and as much of gcc as links a program: it compiles no C.

fill_layer() {
  local triple
  triple=$(uname -m)-unknown-linux-gnu
  # Debian's linker is a fraction of the size of the one that conda-forge would add.
  add_conda --no-deps rust "rust-std-$triple"
  # The package holds LLVM twice.
  ln -sfr usr/local/lib/libLLVM* "usr/local/lib/rustlib/$triple/lib/"
  add_debian gcc libc6-dev
  ln -s gcc usr/bin/cc
  rm -rf usr/include usr/lib/gcc/*/*/{cc1,lto1,lib*san.a} usr/bin/*lto-dump* usr/lib/*/lib*san.so* \
    usr/local/bin/{cargo-*,clippy-driver,rust-*,rustfmt} usr/local/lib/rustlib/"$triple"/lib/librustc*_rt.*
}
