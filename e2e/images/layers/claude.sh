# shellcheck shell=bash
# A real agent CLI: the native program from its maker's npm package.

fill_layer() {
  local package
  package=@anthropic-ai/claude-code-linux-$(dpkg --print-architecture | sed s/amd64/x64/)@2.1.358
  mkdir -p usr/local/bin
  tar -xzf "$(npm pack --silent "$package")" -C usr/local/bin --strip-components=1 package/claude
  chmod 755 usr/local/bin/claude
  rm ./*.tgz
}
