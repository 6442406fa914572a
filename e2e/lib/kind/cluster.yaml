kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
featureGates: {MutatingAdmissionPolicy: true}
runtimeConfig: {admissionregistration.k8s.io/v1beta1: "true"}
networking:
  serviceSubnet: "@SERVICE_CIDR@"
nodes:
  - role: control-plane
    extraMounts:
      - {hostPath: "@STATE@/audit", containerPath: /audit}
    kubeadmConfigPatches:
      - |
        kind: ClusterConfiguration
        apiServer:
          extraArgs:
            audit-policy-file: /audit/policy.yaml
            audit-log-path: /audit/audit.log
          extraVolumes:
            - {name: audit, hostPath: /audit, mountPath: /audit}
      - |
        kind: KubeletConfiguration
        maxPods: 250
        volumeStatsAggPeriod: 15s
        podPidsLimit: 256
