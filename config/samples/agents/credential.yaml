apiVersion: v1
kind: Secret
metadata:
  name: acme-models
  namespace: reviewrun-system
  labels:
    reviewrun.dev/credential: "true"
stringData:
  urls: https://api.anthropic.com
  namespaces: shop, web
  apiKey: CHANGE-ME
