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
  "assignedUserIds" (.Values.assignedUserIds | default false)
  "maxLivePods" .Values.maxLivePods
  "fairShare" (.Values.fairShare | default dict)
  "retention" .Values.retention
  "storage" .Values.storage
  "cacheSize" .Values.gateway.cacheSize
  "dailyTokens" .Values.dailyTokens
  "modelUrls" .Values.modelUrls
  "sandbox" .Values.sandbox
  | toPrettyJson }}
{{- end }}

{{/* What our own pods share. It ends inside their one container's volumeMounts. */}}
{{- define "reviewrun.pod" -}}
{{- $values := .root.Values }}
{{- $account := .account | default .component }}
{{- $own := get $values $account -}}
metadata:
  labels:
    {{- include "reviewrun.selector" .component | nindent 4 }}
  annotations:
    reviewrun.dev/settings: {{ include "reviewrun.settings" .root | sha256sum | trunc 16 | quote }}
    {{- with $own.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  serviceAccountName: reviewrun-{{ $account }}
  enableServiceLinks: false
  {{- with .restartPolicy }}
  restartPolicy: {{ . }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    {{- if not $values.assignedUserIds }}
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    {{- end }}
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  imagePullSecrets: [{{ range $values.sandbox.imagePullSecrets }}{name: {{ . | quote }}}, {{ end }}]
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  hostAliases: {{ toJson $values.outbound.hostAliases }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "reviewrun.selector" .component | nindent 10 }}
  containers:
    - name: {{ .component }}
      image: {{ include "reviewrun.image" .root | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: [{{ .component }}, --settings, /etc/reviewrun/settings.json, --log-level, {{ $values.logLevel }}]
      terminationMessagePolicy: FallbackToLogsOnError
      resources: {{ toJson $own.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      env:
        - {name: TMPDIR, value: /var/cache/reviewrun}
        # Each thread would otherwise keep a heap of its own.
        - {name: MALLOC_ARENA_MAX, value: "1"}
        {{- with $values.outbound.proxy }}
        - {name: HTTPS_PROXY, value: {{ . | quote }}}
        - {name: http_proxy, value: {{ . | quote }}}
        - {name: NO_PROXY, value: {{ join "," $values.outbound.noProxy | quote }}}
        {{- end }}
        {{- if $values.outbound.caConfigMap }}
        - {name: GIT_SSL_CAPATH, value: /etc/reviewrun-ca}
        - {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/reviewrun-ca"}
        {{- end }}
      volumeMounts:
        - {name: settings, mountPath: /etc/reviewrun, readOnly: true}
        {{- if $values.outbound.caConfigMap }}
        - {name: ca, mountPath: /etc/reviewrun-ca, readOnly: true}
        {{- end }}
{{- end }}

{{- define "reviewrun.volumes" -}}
- name: settings
  configMap: {name: reviewrun-settings}
{{- with .Values.outbound.caConfigMap }}
- name: ca
  configMap: {name: {{ . }}}
{{- end }}
{{- end }}

{{- define "reviewrun.probes" -}}
readinessProbe: {httpGet: {path: /healthz, port: {{ . }}}, periodSeconds: 2, timeoutSeconds: 5}
livenessProbe: {httpGet: {path: /healthz, port: {{ . }}}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
{{- end }}
