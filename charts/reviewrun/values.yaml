image:
  # Build it from the Dockerfile and push it to your own registry.
  repository: registry.example/reviewrun
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# With false, a run that carries spec.policy is Inconclusive.
allowInlinePolicies: true

sandbox:
  # The hosts that a policy may open to `setup`: name (ports 80 and 443), name:port or *.domain.
  setupHosts: []
  # How long a reviewer's pod may wait for a node. Without an autoscaler a few seconds will do.
  scheduleTimeout: 5m

# error, warn, info or debug.
logLevel: info

controller:
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

gateway:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
  # The git cache. It is rebuilt on demand.
  cacheSize: 20Gi
  # A ConfigMap whose ca.crt holds every CA that git servers' certificates may come from.
  caConfigMap: ""
  hostAliases: []
