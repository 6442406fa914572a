#!/bin/bash
# Starts PostgreSQL as the stock image does: makes the database on first start, under any user id.
set -euo pipefail

SOCKETS=/var/run/postgresql

initialize() (
  : "${POSTGRES_PASSWORD:?must be set to make a new database}"
  local user=${POSTGRES_USER:-postgres}
  local database=${POSTGRES_DB:-$user}
  # initdb refuses a user id that has no name.
  export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD NSS_WRAPPER_GROUP=/etc/group
  NSS_WRAPPER_PASSWD=$(mktemp)
  echo "postgres:x:$EUID:$(id -g)::$PGDATA:/bin/false" >"$NSS_WRAPPER_PASSWD"

  initdb --username "$user" --pwfile <(echo "$POSTGRES_PASSWORD") --encoding UTF8 --no-sync \
    --auth-local trust --auth-host scram-sha-256
  echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
  printf '%s\n' "listen_addresses = '*'" "unix_socket_directories = '$SOCKETS'" >>"$PGDATA/postgresql.conf"
  if [[ $database != postgres ]]; then
    postgres --single -c exit_on_error=on postgres <<<"CREATE DATABASE \"${database//\"/\"\"}\"" >/dev/null
  fi
)

if [[ ${1:-} == -* ]]; then set -- postgres "$@"; fi
if [[ ${1:-} == postgres ]]; then
  mkdir -p "$PGDATA"
  if ((EUID == 0)); then
    chown postgres "$PGDATA" "$SOCKETS"
    exec chroot --userspec postgres:postgres / "$0" "$@"
  fi
  [[ -s $PGDATA/PG_VERSION ]] || initialize
fi
exec "$@"
