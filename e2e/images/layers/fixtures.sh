# shellcheck shell=bash
# lighttpd in front of git-http-backend, sshd in front of git, and the parts of an outbound proxy.

layer_inputs() { cat "$E2E/fixtures/server/lighttpd.conf"; }

fill_layer() {
  add_debian lighttpd lighttpd-mod-openssl openssh-server socat tinyproxy-bin
  add_users_and_folders
  printf '%s\n' 'git:*:1000:1000::/tmp:/bin/sh' sshd:x:101:65532::/run/sshd:/bin/false >>etc/passwd
  mkdir -p run/sshd
  cp "$E2E/fixtures/server/lighttpd.conf" etc/lighttpd/
  echo reviewer:fixture-password >etc/lighttpd/users
  mkdir -p var/www
  echo ok >var/www/home
  # Repositories arrive by tar, with any owner. Public forges allow both kinds of fetch.
  git config --file etc/gitconfig safe.directory '*'
  git config --file etc/gitconfig uploadpack.allowFilter true
  git config --file etc/gitconfig uploadpack.allowAnySHA1InWant true
}
