image:
  # Build it from the Dockerfile and push it to your own registry.
  repository: registry.example/reviewrun
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# With false, a run that carries spec.policy is Inconclusive.
allowInlinePolicies: true

# With true, no pod names a user or group id, and the cluster must assign them, as OpenShift does.
assignedUserIds: false

# How many reviewers may work at once. The others queue, fairly between namespaces.
maxLivePods: 100

# Keeps one namespace from starving the others. The maps go by a namespace's name, and "*" stands for each of the others.
fairShare:
  # This part of maxLivePods, rounded up, goes only to namespaces that have no live pod.
  reservedPercent: 10
  # How many of a namespace's reviewers may work at once.
  maxLivePods: {}
  # The longest timeout that a namespace's policies may give a reviewer, such as 30m.
  maxReviewerTime: {}

retention:
  # From its verdict, for a run that the operator or the command line made.
  runs: 168h
  # From the last that happened to a change, once it is closed and has no run left. Its record is archived first.
  records: 720h
  # For full logs and artifacts.
  artifacts: 720h
  # For cached installs and builds. An install with no lock file can be this far behind.
  caches: 168h

# The object store, for full logs, artifacts, caches, archived records and the count of tokens.
storage:
  # volume (the gateway then has one replica), s3, or none.
  type: volume
  # When all logs and artifacts together are larger, the oldest go.
  maxArtifacts: 15Gi
  # When all cached installs and builds together are larger, the least recently used go. 0Gi turns the cache off.
  maxCaches: 4Gi
  # The groups that may ask the gateway for stored files. They get only those of namespaces where they have a role of ours.
  # Add your people's group, or system:authenticated where the cluster allows that.
  readerGroups: ["system:serviceaccounts"]
  volume:
    size: 20Gi
    # Default: the cluster's default class.
    storageClassName: ""
  s3:
    bucket: ""
    region: us-east-1
    # For any server but Amazon's, such as https://s3.example.
    endpoint: ""
    # A Secret in this namespace with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without it, the pod's own identity.
    secretName: ""

# The model tokens that a namespace may use from midnight UTC on, by its name. "*" stands for each of the others.
dailyTokens: {}

# The base URLs of model servers that need no key, for every namespace. A credential lists those that need one.
modelUrls: []

sandbox:
  # The hosts that a policy may open to `setup`: name (ports 80 and 443), name:port or *.domain.
  setupHosts: []
  # The images that a policy may name, as it names them. `*` matches any text.
  allowedImages: ["*"]
  # The most that a policy may ask for one container: cpu, memory and storage.
  maxResources: {}
  # With true, containers request their volumes' size as ephemeral-storage. GKE Autopilot gives no more than is requested.
  reserveStorage: false
  # How long a reviewer's pod may wait for a node. Without an autoscaler a few seconds will do.
  scheduleTimeout: 5m
  # Secrets in this namespace. They are copied into each sandbox, and pull our own image too.
  imagePullSecrets: []
  nodeSelector: {}
  tolerations: []
  # Such as gvisor or kata.
  runtimeClassName: ""
  priorityClassName: ""
  # For sandboxes and their pods. An annotation replaces ours for the cluster autoscaler and Karpenter.
  labels: {}
  annotations: {}

# The way to git servers, GitHub, models and setup hosts.
outbound:
  # Such as http://proxy.example:3128.
  proxy: ""
  noProxy: []
  # A ConfigMap whose ca.crt is trusted besides the public authorities.
  caConfigMap: ""
  hostAliases: []

# error, warn, info or debug.
logLevel: info

controller:
  # One works at a time. Another takes over within about 15 seconds.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
  serviceAccountAnnotations: {}

gateway:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
  # Such as eks.amazonaws.com/role-arn, for storage.s3.
  serviceAccountAnnotations: {}
  # Each replica's git cache. It is rebuilt on demand.
  cacheSize: 20Gi
