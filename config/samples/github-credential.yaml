apiVersion: v1
kind: Secret
metadata:
  name: acme-github
  namespace: reviewrun-system
  labels:
    reviewrun.dev/credential: "true"
stringData:
  urls: https://github.example/acme/
  namespaces: shop
  # For commit statuses with no App, give `token` instead of these two.
  appId: "123456"
  privateKey: CHANGE-ME
  webhookSecret: CHANGE-ME
