apiVersion: reviewrun.dev/v1alpha1
kind: ReviewPolicy
metadata:
  name: node
spec:
  reviewers:
    - name: rules
      rules: {}
    - name: tests
      after: [rules]
      command: {run: npm test}
      workspace: {image: "node:22", setup: npm ci, setupHosts: [npm.acme.example]}
      timeout: 10m
  gate:
    ignorePaths: ["dist/**"]
    requireHuman: ["migrations/**"]
