{{- range $component := list "controller" "gateway" }}
{{- if gt (int (get $.Values $component).replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reviewrun-{{ $component }}
  namespace: {{ $.Release.Namespace }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "reviewrun.selector" $component | nindent 6 }}
{{- end }}
{{- end }}
