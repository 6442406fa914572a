{{/* Names are fixed: the operator watches the whole cluster, so a cluster has one installation. */}}

{{- define "reviewrun.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "reviewrun.selector" -}}
app.kubernetes.io/name: reviewrun
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "reviewrun.user" -}}
system:serviceaccount:{{ .root.Release.Namespace }}:reviewrun-{{ .component }}
{{- end }}

{{- define "reviewrun.settings" -}}
{{ dict
  "namespace" .Release.Namespace
  "controller" "reviewrun-controller"
  "gateway" "reviewrun-gateway"
  "image" (include "reviewrun.image" .)
  "imagePullPolicy" .Values.image.pullPolicy
  "allowInlinePolicies" .Values.allowInlinePolicies
  "sandbox" .Values.sandbox
  | toPrettyJson }}
{{- end }}

{{/* What the two Deployments' pods share, down to the start of their one container. */}}
{{- define "reviewrun.pod" -}}
metadata:
  labels:
    {{- include "reviewrun.selector" .component | nindent 4 }}
  annotations:
    reviewrun.dev/settings: {{ include "reviewrun.settings" .root | sha256sum | trunc 16 | quote }}
spec:
  serviceAccountName: reviewrun-{{ .component }}
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: {{ .component }}
      image: {{ include "reviewrun.image" .root | quote }}
      imagePullPolicy: {{ .root.Values.image.pullPolicy }}
      args: [{{ .component }}, --settings, /etc/reviewrun/settings.json, --log-level, {{ .root.Values.logLevel }}]
      resources:
        {{- toYaml (get .root.Values .component).resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
{{- end }}
