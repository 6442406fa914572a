# The chart's values on the test cluster.
image: {repository: reviewrun.test/reviewrun, tag: dev, pullPolicy: Never}
storage: {readerGroups: ["system:authenticated"]}
sandbox:
  setupHosts: [packages.example]
  scheduleTimeout: 8s
outbound:
  caConfigMap: fixtures-ca
  hostAliases:
    - {ip: 10.96.0.50, hostnames: [git.example, packages.example, other.example]}
