# One line for each write by the operator's service accounts, so that tests can count them.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    userGroups: ["system:serviceaccounts:reviewrun-system"]
    verbs: [create, update, patch, delete, deletecollection]
