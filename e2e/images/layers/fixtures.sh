# shellcheck shell=bash
# lighttpd in front of git-http-backend.

layer_inputs() { cat "$E2E/fixtures/server/lighttpd.conf"; }

fill_layer() {
  add_debian lighttpd lighttpd-mod-openssl
  cp "$E2E/fixtures/server/lighttpd.conf" etc/lighttpd/
  echo reviewer:fixture-password >etc/lighttpd/users
  mkdir -p var/www
  echo ok >var/www/home
  # Repositories arrive by tar, with any owner. Public forges allow both kinds of fetch.
  git config --file etc/gitconfig safe.directory '*'
  git config --file etc/gitconfig uploadpack.allowFilter true
  git config --file etc/gitconfig uploadpack.allowAnySHA1InWant true
}
