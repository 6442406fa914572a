# ./review holds a ReviewRun of the release. Flux applies ./production only while that run is Ready.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop-review, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: deployments}
  path: ./review
  interval: 10m
  timeout: 45m
  prune: true
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop-production, namespace: flux-system}
spec:
  dependsOn:
    - name: shop-review
  sourceRef: {kind: GitRepository, name: deployments}
  path: ./production
  interval: 10m
  prune: true
