# To run it daily over every file, set this in the ReviewRepository's spec:
#   audit: {policyRef: audit-refactor, policyEvery: 24h}
apiVersion: reviewrun.dev/v1alpha1
kind: ReviewPolicy
metadata:
  name: audit-refactor
spec:
  reviewers:
    - name: refactor
      paths: ["src/**"]
      timeout: 2h
      agent:
        role: refactor
        model: {api: anthropic, name: MODEL}
        maxTokens: 20000000
        maxFiles: 2000
        maxDiffLines: 200000
