# shellcheck shell=bash
# A shell, git, ssh and the public CAs: what the larger images have in common.

fill_layer() {
  local closure packages
  closure=$(debian_closure "${DEBIAN_BASE[@]}")
  # Only git's rarer commands need Perl, which is a third of the size.
  mapfile -t packages < <(grep -Ev '^(lib)?perl' <<<"$closure")
  unpack_debs "${packages[@]}"
  add_users_and_folders
  mkdir -p etc/ssl/certs
  cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
}
