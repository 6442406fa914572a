apiVersion: v1
kind: ConfigMap
metadata:
  name: reviewrun-settings
  namespace: {{ .Release.Namespace }}
data:
  settings.json: |
    {{- include "reviewrun.settings" . | nindent 4 }}
