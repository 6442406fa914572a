# Runs while the controller is still there, so that an uninstall leaves no sandbox and no finalizer.
apiVersion: batch/v1
kind: Job
metadata:
  name: reviewrun-drain
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  activeDeadlineSeconds: 280
  template:
    {{- include "reviewrun.pod" (dict "root" . "component" "drain" "account" "controller" "restartPolicy" "OnFailure") | nindent 4 }}
      volumes:
        {{- include "reviewrun.volumes" . | nindent 8 }}
