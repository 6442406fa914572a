# shellcheck shell=bash
# The cluster as a kind node in Docker.

KIND_NAME=reviewrun-e2e

backend_install() { install_conda kind kind kubernetes-kind; }

backend_check() {
  timeout 10 docker info >/dev/null 2>&1 || die "kind needs a Docker engine, and none answers."
  require_programs kind kubectl helm jq openssl apt-get
}

backend_up() {
  # Made here, because the API server would make it readable by root alone.
  touch "$AUDIT_LOG"
  sed -e "s|@STATE@|$STATE|" -e "s|@SERVICE_CIDR@|$SERVICE_CIDR|" "$E2E/lib/kind/cluster.yaml" >"$STATE/kind.yaml"
  kind create cluster --name "$KIND_NAME" --config "$STATE/kind.yaml" --kubeconfig "$KUBECONFIG" --wait 180s
}

backend_down() { quietly kind delete cluster --name "$KIND_NAME" --kubeconfig "$KUBECONFIG"; }

backend_is_running() {
  [[ $(docker inspect --format '{{.State.Running}}' "$KIND_NAME-control-plane" 2>/dev/null) == true ]]
}

backend_exec() { exec "$@"; }

backend_import() {
  archive_layout "$1" >"$1.tar"
  quietly kind load image-archive --name "$KIND_NAME" "$1.tar"
}

# kind's own network plugin enforces NetworkPolicy.
backend_enforcer_on() { :; }

backend_enforcer_off() { die "kind always enforces NetworkPolicy: use E2E_BACKEND=one-node to switch it off."; }

backend_restart_api() { die "Only the one-node cluster can restart its API server."; }
