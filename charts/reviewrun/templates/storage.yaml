{{- $storage := .Values.storage }}
{{- if and (eq $storage.type "volume") (gt (int .Values.gateway.replicas) 1) }}
{{- fail "a volume serves one gateway; for more replicas set storage.type to s3 (see docs/evidence.md)" }}
{{- end }}
{{- if and (eq $storage.type "s3") (not $storage.s3.bucket) }}
{{- fail "storage.type s3 takes storage.s3.bucket" }}
{{- end }}
{{- if and (eq $storage.type "none") .Values.dailyTokens }}
{{- fail "dailyTokens are counted in the store; set storage.type to volume or s3" }}
{{- end }}
{{- if eq $storage.type "volume" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: reviewrun-gateway
  namespace: {{ .Release.Namespace }}
  # It holds the only copy of the archived records.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ $storage.volume.size }}}}
  {{- with $storage.volume.storageClassName }}
  storageClassName: {{ . }}
  {{- end }}
---
{{- end }}
# Lets people ask the gateway for stored files. It gives only those of a namespace whose ReviewArchive they can read.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reviewrun-readers
  namespace: {{ .Release.Namespace }}
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["reviewrun-gateway:readers"], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reviewrun-readers
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reviewrun-readers}
subjects:
  {{- range $storage.readerGroups }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
