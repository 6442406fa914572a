# shellcheck shell=bash
# A PostgreSQL server and psql, laid out like the stock image.

layer_inputs() { cat "$E2E/images/postgres-entrypoint.sh"; }

fill_layer() {
  add_conda postgresql=17
  add_debian libnss-wrapper
  rm -rf usr/local/include
  install "$E2E/images/postgres-entrypoint.sh" usr/local/bin/docker-entrypoint.sh
  add_users_and_folders
  echo postgres:x:999:999::/var/lib/postgresql:/bin/sh >>etc/passwd
  echo postgres:x:999: >>etc/group
  install -d -m 1777 var/lib/postgresql/data run/postgresql
}
