apiVersion: reviewrun.dev/v1alpha1
kind: ReviewRepository
metadata:
  name: shop
spec:
  url: https://github.example/acme/shop
  branches: [main, "release/*"]
  policyRef: node
  drafts: Wait
  audit: {}
