# The identity that the other samples here run as.
apiVersion: v1
kind: ServiceAccount
metadata: {name: review}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: review}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reviewrun-submit}
subjects:
  - {kind: ServiceAccount, name: review}
