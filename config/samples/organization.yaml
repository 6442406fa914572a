apiVersion: reviewrun.dev/v1alpha1
kind: ReviewOrganization
metadata:
  name: acme
spec:
  url: https://github.example/acme
  repositories: ["shop-*", website]
  exclude: ["*-sandbox"]
  drafts: Wait
  audit: {}
