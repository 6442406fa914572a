apiVersion: reviewrun.dev/v1alpha1
kind: ReviewRun
metadata:
  name: ticket-search
spec:
  source:
    url: https://git.example/git/shop.git
    base: main
    head: ticket-search
  change: ticket-search
