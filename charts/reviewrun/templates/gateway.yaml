{{- $hasVolume := eq .Values.storage.type "volume" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reviewrun-gateway
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  {{- if $hasVolume }}
  # The old pod must let go of the volume first.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "reviewrun.selector" "gateway" | nindent 6 }}
  template:
    {{- include "reviewrun.pod" (dict "root" . "component" "gateway") | nindent 4 }}
            - {name: cache, mountPath: /var/cache/reviewrun}
            {{- if $hasVolume }}
            - {name: store, mountPath: /var/lib/reviewrun}
            {{- end }}
          {{- with and (eq .Values.storage.type "s3") .Values.storage.s3.secretName }}
          envFrom: [{secretRef: {name: {{ . }}}}]
          {{- end }}
          ports:
            - {name: sandbox, containerPort: 8080}
            - {name: canary, containerPort: 8081}
            - {name: controller, containerPort: 8082}
            - {name: readers, containerPort: 8083}
            - {name: metrics, containerPort: 8084}
          {{- include "reviewrun.probes" "controller" | nindent 10 }}
      volumes:
        {{- include "reviewrun.volumes" . | nindent 8 }}
        - name: cache
          emptyDir: {sizeLimit: {{ .Values.gateway.cacheSize }}}
        {{- if $hasVolume }}
        - name: store
          persistentVolumeClaim: {claimName: reviewrun-gateway}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: reviewrun-gateway
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    {{- include "reviewrun.selector" "gateway" | nindent 4 }}
  ports:
    - {name: sandbox, port: 8080}
    - {name: canary, port: 8081}
    - {name: controller, port: 8082}
    - {name: readers, port: 8083}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: reviewrun-gateway
  namespace: {{ .Release.Namespace }}
spec:
  podSelector:
    matchLabels:
      {{- include "reviewrun.selector" "gateway" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # One rule for both, so that only a sandbox's own policy can separate them.
    - ports:
        - {port: 8080}
        - {port: 8081}
    # The API server has no address that a policy could name. A request without a key gets nothing.
    - ports:
        - {port: 8083}
    # For Prometheus, wherever it runs.
    - ports:
        - {port: 8084}
    - ports:
        - {port: 8082}
      from:
        - podSelector:
            matchLabels:
              {{- include "reviewrun.selector" "controller" | nindent 14 }}
