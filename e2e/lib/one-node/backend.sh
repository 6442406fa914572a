# shellcheck shell=bash source-path=SCRIPTDIR/../..
# The cluster as plain processes in private net, mount, pid and cgroup namespaces:
# the node has no route out, and killing its first process ends all of it.

source "$E2E/lib/one-node/config.sh"
source "$E2E/lib/one-node/cgroups.sh"
source "$E2E/lib/one-node/enforcer.sh"

backend_install() {
  require_root
  install_debian containerd nftables iptables conntrack iproute2
  install_conda node "etcd runc cnitool kubelet kube-proxy kube-apiserver kube-controller-manager kube-scheduler" \
    kubernetes-{server,node}="$KUBERNETES_VERSION" runc cni-plugins etcd
}

require_root() { ((EUID == 0)) || die "The test cluster needs root, or a running Docker engine."; }

backend_check() {
  require_root
  require_programs containerd ctr runc etcd kubelet kube-apiserver kubectl helm nft ip jq openssl pgrep
  unshare --net --mount --pid --cgroup --fork --mount-proc true 2>/dev/null ||
    die "This machine does not let root make namespaces, which the test cluster needs."
  unshare --net nft add table inet probe 2>/dev/null || die "This kernel has no nftables, which the test cluster needs."
  check_cgroups
}

backend_up() {
  write_node_config
  make_cgroups
  (
    join_cgroups
    exec setsid unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc \
      "$E2E/lib/one-node/init"
  ) </dev/null >"$STATE/log/init" 2>&1 &
  wait_for pgrep -P $!
  pgrep -P $! >"$STATE/pid"
  if is_cgroup_v2; then wait_for delegate_cgroups_v2; fi
  wait_for test -e "$STATE/log/containerd"
  wait_for on_node test -S /run/containerd/containerd.sock
  load_images pause
  wait_for in_cluster kubectl wait --for=condition=Ready "node/$NODE_NAME" --timeout=5s
  # Until this taint goes, a new pod is reported as unschedulable.
  wait_for node_is_untainted
  offer_volume
}

# The node has no provisioner. One volume serves the gateway's claim.
offer_volume() {
  mkdir -m 777 "$STATE/volume"
  jq -n --arg path "$STATE/volume" '{
    apiVersion: "v1", kind: "PersistentVolume", metadata: {name: "store"},
    spec: {capacity: {storage: "20Gi"}, accessModes: ["ReadWriteOnce"], hostPath: {$path}}
  }' | quietly in_cluster kubectl apply -f -
}

node_is_untainted() {
  in_cluster kubectl get node "$NODE_NAME" -o json | jq -e '.spec.taints == null'
}

# The cgroup tells the node's first process from a stranger that was given its pid later.
backend_is_running() {
  [[ -s $STATE/pid ]] && grep -qsF "/$CGROUP_NAME" "/proc/$(<"$STATE/pid")/cgroup"
}

backend_down() {
  require_root
  if backend_is_running; then kill -KILL "$(<"$STATE/pid")"; fi
  remove_cgroups
}

backend_exec() { exec nsenter --target "$(<"$STATE/pid")" --net -- "$@"; }

on_node() { nsenter --target "$(<"$STATE/pid")" --net --mount --pid -- "$@"; }

backend_restart_api() {
  on_node sh -c "kill -KILL $(<"$STATE/kube-apiserver.pid")"
  wait_for in_cluster kubectl get --raw /readyz
}

backend_import() {
  local digest
  # Leaves out the blobs that the node has, so that a reload costs only the changed layer.
  for digest in $(on_node ctr -n k8s.io content ls --quiet); do rm -f "$1/blobs/${digest/://}"; done
  archive_layout "$1" | quietly on_node ctr -n k8s.io images import -
}
