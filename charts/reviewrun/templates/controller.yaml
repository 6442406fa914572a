apiVersion: apps/v1
kind: Deployment
metadata:
  name: reviewrun-controller
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels:
      {{- include "reviewrun.selector" "controller" | nindent 6 }}
  template:
    {{- include "reviewrun.pod" (dict "root" . "component" "controller") | nindent 4 }}
            - {name: gateway-token, mountPath: /var/run/reviewrun, readOnly: true}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: webhooks, containerPort: 8090}
          {{- include "reviewrun.probes" "metrics" | nindent 10 }}
      volumes:
        {{- include "reviewrun.volumes" . | nindent 8 }}
        - name: gateway-token
          projected:
            sources:
              - serviceAccountToken: {audience: reviewrun.dev/gateway, path: token}
---
# Point an Ingress at it to have a forge's webhooks. Without them the controller polls.
apiVersion: v1
kind: Service
metadata:
  name: reviewrun-webhooks
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    {{- include "reviewrun.selector" "controller" | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: webhooks}
