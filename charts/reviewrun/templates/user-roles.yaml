{{- $kinds := "reviewruns, reviewpolicies, reviewreports, reviewrecords, reviewwaivers, reviewdisputes, reviewrepositories, revieworganizations, reviewarchives" -}}
{{- $events := `{apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}` -}}
# Bind these in each team's namespace. None is part of Kubernetes' own view, edit or admin role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-view
rules:
  - {apiGroups: [reviewrun.dev], resources: [{{ $kinds }}], verbs: [get, list, watch]}
  - {{ $events }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-submit
rules:
  - {apiGroups: [reviewrun.dev], resources: [{{ $kinds }}], verbs: [get, list, watch]}
  - {{ $events }}
  - {apiGroups: [reviewrun.dev], resources: [reviewruns], verbs: [create, update, patch, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewdisputes], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-waive
rules:
  - {apiGroups: [reviewrun.dev], resources: [{{ $kinds }}], verbs: [get, list, watch]}
  - {{ $events }}
  - {apiGroups: [reviewrun.dev], resources: [reviewwaivers], verbs: [create, delete]}
---
# Policies decide what passes, so only this role writes them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-admin
rules:
  - {apiGroups: [reviewrun.dev], resources: ["*"], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {{ $events }}
---
# For the account that restores a backup, with a ClusterRoleBinding. It can write any verdict, and any person's decision.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-restore
rules:
  - {apiGroups: [reviewrun.dev], resources: [reviewrecords, reviewwaivers, reviewdisputes], verbs: [get, list, create, restore]}
