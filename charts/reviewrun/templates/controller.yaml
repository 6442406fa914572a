apiVersion: apps/v1
kind: Deployment
metadata:
  name: reviewrun-controller
  namespace: {{ .Release.Namespace }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "reviewrun.selector" "controller" | nindent 6 }}
  template:
    {{- include "reviewrun.pod" (dict "root" . "component" "controller") | nindent 4 }}
          volumeMounts:
            - {name: settings, mountPath: /etc/reviewrun, readOnly: true}
            - {name: gateway-token, mountPath: /var/run/reviewrun, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: reviewrun-settings}
        - name: gateway-token
          projected:
            sources:
              - serviceAccountToken: {audience: reviewrun.dev/gateway, path: token}
