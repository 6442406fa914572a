# shellcheck shell=bash
# shellcheck disable=SC2034 # the other files read these variables
# The node's certificates and settings.

NODE_NAME=one-node
NODE_IP=10.244.0.1
POD_CIDR=10.245.0.0/22

write_node_config() (
  cd "$STATE" || exit
  mkdir cni kubelet
  make_ca ca one-node-ca
  make_certificate node ca /O=system:masters/CN=admin "IP:$NODE_IP,IP:10.96.0.1,DNS:kubernetes.default.svc"
  {
    kubectl config set-cluster e2e --server "https://$NODE_IP:6443" --certificate-authority ca.crt --embed-certs
    kubectl config set-credentials admin --client-certificate node.crt --client-key node.key --embed-certs
    kubectl config set-context e2e --cluster e2e --user admin
    kubectl config use-context e2e
  } >/dev/null

  # ptp routes pod-to-pod traffic through the node, where the enforcer's forward hook sees it.
  cat >cni/10-pods.conflist <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "$POD_CIDR", "dataDir": "$STATE/ipam", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
  # restrict_oom_score_adj and oomScoreAdj: lowering an OOM score needs CAP_SYS_RESOURCE, which root may lack.
  cat >containerd.toml <<TOML
version = 2
root = "$STATE/containerd"
[plugins."io.containerd.internal.v1.opt"]
  path = "$STATE/containerd-opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "reviewrun.test/pause:dev"
  restrict_oom_score_adj = true
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "$(dirname "$(realpath "$TOOLS/bin/cnitool")")/../lib/cni"
    conf_dir = "$STATE/cni"
TOML
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $STATE/ca.crt}}
tlsCertFile: $STATE/node.crt
tlsPrivateKeyFile: $STATE/node.key
volumePluginDir: $STATE/volume-plugins
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
podPidsLimit: 256
maxPods: 250
# By default a full volume can go unnoticed for two minutes.
volumeStatsAggPeriod: 15s
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
YAML
)
