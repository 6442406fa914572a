apiVersion: v1
kind: Service
metadata:
  name: github
  namespace: fixtures
spec:
  clusterIP: 10.96.0.60
  selector: {app: github}
  ports:
    - {name: http, port: 80}
---
apiVersion: v1
kind: Pod
metadata:
  name: github
  namespace: fixtures
  labels: {app: github}
spec:
  serviceAccountName: server
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  restartPolicy: Never
  containers:
    - name: github
      image: reviewrun.test/node:dev
      imagePullPolicy: Never
      command: [sh, -c, "until [ -e /app/copied ]; do sleep 0.2; done; exec node /app/server.js"]
      startupProbe:
        tcpSocket: {port: 80}
        periodSeconds: 1
        failureThreshold: 240
      volumeMounts:
        - {name: app, mountPath: /app}
  volumes:
    - {name: app, emptyDir: {}}
