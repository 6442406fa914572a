# Values for GKE Autopilot, beside those in gke.yaml.
# A pod there has only the ephemeral storage that it requests, and 10Gi at most.
sandbox:
  reserveStorage: true
  # This leaves room for three services.
  maxResources: {storage: 6Gi}
  # Autopilot bills more for a pod that may not be evicted.
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}
gateway:
  cacheSize: 8Gi
  resources:
    requests: {ephemeral-storage: 9Gi}
    limits: {ephemeral-storage: 9Gi}
