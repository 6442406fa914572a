apiVersion: reviewrun.dev/v1alpha1
kind: ReviewRun
metadata:
  name: ticket-search-repaired
spec:
  source:
    url: https://git.example/git/shop.git
    base: main
    head: ticket-search-repaired
  change: ticket-search
