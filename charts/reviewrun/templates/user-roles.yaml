{{- $kinds := "reviewruns, reviewpolicies, reviewreports, reviewrecords, reviewwaivers, reviewdisputes, reviewrepositories, reviewarchives" -}}
# Bind these in each team's namespace. None is part of Kubernetes' own view, edit or admin role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-view
rules:
  - {apiGroups: [reviewrun.dev], resources: [{{ $kinds }}], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-submit
rules:
  - {apiGroups: [reviewrun.dev], resources: [{{ $kinds }}], verbs: [get, list, watch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewruns], verbs: [create, update, patch, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewdisputes], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-waive
rules:
  - {apiGroups: [reviewrun.dev], resources: [{{ $kinds }}], verbs: [get, list, watch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewwaivers], verbs: [create, delete]}
---
# Policies decide what passes, so only this role writes them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-admin
rules:
  - {apiGroups: [reviewrun.dev], resources: ["*"], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
