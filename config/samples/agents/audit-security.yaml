# To run it daily over every file, set this in the ReviewRepository's spec:
#   audit: {policyRef: audit-security, policyEvery: 24h}
apiVersion: reviewrun.dev/v1alpha1
kind: ReviewPolicy
metadata:
  name: audit-security
spec:
  reviewers:
    - name: security
      paths: ["src/**"]
      timeout: 2h
      agent:
        role: security
        model: {api: anthropic, name: MODEL}
        maxTokens: 20000000
        maxFiles: 2000
        maxDiffLines: 200000
      # The model starts the built product and tries it here, where it can reach nothing else.
      workspace:
        image: node:22
        setup: npm ci && npm run build
        setupHosts: [npm.acme.example]
