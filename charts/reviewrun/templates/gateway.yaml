apiVersion: apps/v1
kind: Deployment
metadata:
  name: reviewrun-gateway
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  selector:
    matchLabels:
      {{- include "reviewrun.selector" "gateway" | nindent 6 }}
  template:
    {{- include "reviewrun.pod" (dict "root" . "component" "gateway") | nindent 4 }}
            - {name: cache, mountPath: /var/cache/reviewrun}
          ports:
            - {name: sandbox, containerPort: 8080}
            - {name: canary, containerPort: 8081}
            - {name: controller, containerPort: 8082}
          {{- include "reviewrun.probes" "controller" | nindent 10 }}
      volumes:
        {{- include "reviewrun.volumes" . | nindent 8 }}
        - name: cache
          emptyDir: {sizeLimit: {{ .Values.gateway.cacheSize }}}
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
    - ports:
        - {port: 8082}
      from:
        - podSelector:
            matchLabels:
              {{- include "reviewrun.selector" "controller" | nindent 14 }}
