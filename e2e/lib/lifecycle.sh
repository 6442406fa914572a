# shellcheck shell=bash
# Starting and stopping, as far as both backends agree.

# backend_exec replaces the shell; this returns.
in_cluster() { (backend_exec "$@"); }

cluster_is_up() {
  [[ -e $STATE/ready ]] && backend_is_running &&
    in_cluster kubectl get --raw /readyz --request-timeout=20s >/dev/null 2>&1
}

require_up() {
  if [[ ! -e $STATE/ready ]] || ! backend_is_running; then
    die "The test cluster is not up: run 'e2e/cluster up'."
  fi
}

cluster_up() {
  if cluster_is_up; then return; fi
  backend_check
  cluster_down
  # 'down' removes the whole folder, so it must hold nothing else.
  [[ ! -e $STATE ]] || rmdir "$STATE" || die "$STATE must be an empty folder, or absent."
  mkdir -p "$(dirname "$STATE")"
  mkdir -m 700 "$STATE"
  mkdir "$STATE"/{log,audit}
  echo "$BACKEND" >"$STATE/backend"
  cp "$E2E/lib/audit-policy.yaml" "$STATE/audit/policy.yaml"
  make_fixtures_certificate
  backend_up
  wait_for in_cluster kubectl get serviceaccount default
  touch "$STATE/ready"
}

cluster_down() {
  [[ -e $STATE/backend ]] || return 0
  backend_down
  rm -rf --one-file-system "$STATE"
}
