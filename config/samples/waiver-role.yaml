# Lets a group waive findings and approve heads in one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reviewrun-waive
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reviewrun-waive}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: maintainers}
