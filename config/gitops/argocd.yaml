# Put this beside an application's manifests. With argocd-health.lua installed, Argo CD syncs the later waves only after a Pass.
# A run cannot be changed, so a promotion writes a new name and head.
apiVersion: reviewrun.dev/v1alpha1
kind: ReviewRun
metadata:
  name: shop-v1-4-0
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  source: {url: https://git.example/acme/shop, base: v1.3.0, head: v1.4.0}
