apiVersion: v1
kind: Secret
metadata:
  name: acme-git
  namespace: reviewrun-system
  labels:
    reviewrun.dev/credential: "true"
stringData:
  urls: https://git.example/acme/
  namespaces: shop, web
  username: reviewrun
  password: CHANGE-ME
