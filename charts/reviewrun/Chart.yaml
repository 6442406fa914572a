apiVersion: v2
name: reviewrun
description: Code review as a Kubernetes resource, with sandboxed reviewers and a verdict that gates the merge
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
