apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-controller
rules:
  - {apiGroups: [reviewrun.dev], resources: [reviewruns], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewruns/status], verbs: [update, patch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewpolicies], verbs: [get]}
  - {apiGroups: [reviewrun.dev], resources: [clusterreviewpolicies], verbs: [list]}
  - {apiGroups: [reviewrun.dev], resources: [reviewreports], verbs: [get, list, watch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewwaivers], verbs: [list, watch, create, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewrepositories], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [reviewrun.dev], resources: [revieworganizations], verbs: [list, watch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewrepositories/status, revieworganizations/status], verbs: [update]}
  - {apiGroups: [reviewrun.dev], resources: [reviewrecords], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewdisputes], verbs: [list, watch, create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [authorization.k8s.io], resources: [selfsubjectaccessreviews], verbs: [create]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [{{ range $path, $_ := .Files.Glob "crds/*" }}{{ base $path | trimSuffix ".yaml" }}.reviewrun.dev, {{ end }}]
    verbs: [get]
  # RBAC cannot name a prefix. The admission policy confines these writes to sandboxes.
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [resourcequotas, serviceaccounts], verbs: [get, create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create]}
  {{- if .Values.sandbox.imagePullSecrets }}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reviewrun-controller
  namespace: {{ .Release.Namespace }}
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [reviewrun-gateway], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [reviewrun-controller], verbs: [get, patch]}
  {{- with .Values.sandbox.imagePullSecrets }}
  - {apiGroups: [""], resources: [secrets], resourceNames: {{ toJson . }}, verbs: [get]}
  {{- end }}
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-gateway
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [reviewrun.dev], resources: [reviewruns, reviewrecords], verbs: [get]}
  - {apiGroups: [reviewrun.dev], resources: [reviewreports], verbs: [get, create]}
  - {apiGroups: [reviewrun.dev], resources: [reviewarchives], verbs: [get, create]}
  - {apiGroups: [reviewrun.dev], resources: [reviewdisputes], verbs: [list]}
  # For the digest of a workload's image, which is part of a cache entry's key. RBAC cannot name the sandboxes' prefix.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reviewrun-gateway
  namespace: {{ .Release.Namespace }}
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [reviewrun-gateway], verbs: [list, watch]}
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
{{- range $component := list "controller" "gateway" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reviewrun-{{ $component }}
  namespace: {{ $.Release.Namespace }}
  {{- with (get $.Values $component).serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: reviewrun-{{ $component }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: reviewrun-{{ $component }}}
subjects:
  - {kind: ServiceAccount, name: reviewrun-{{ $component }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
{{- end }}
