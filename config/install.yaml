---
# Source: reviewrun/templates/gateway.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: reviewrun-gateway
  namespace: reviewrun-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: reviewrun
      app.kubernetes.io/component: gateway
  policyTypes: [Ingress]
  ingress:
    # One rule for both, so that only a sandbox's own policy can separate them.
    - ports:
        - {port: 8080}
        - {port: 8081}
    # The API server has no address that a policy could name. A request without a key gets nothing.
    - ports:
        - {port: 8083}
    # For Prometheus, wherever it runs.
    - ports:
        - {port: 8084}
    - ports:
        - {port: 8082}
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: reviewrun
              app.kubernetes.io/component: controller

---
# Source: reviewrun/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reviewrun-controller
  namespace: reviewrun-system
---
# Source: reviewrun/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reviewrun-gateway
  namespace: reviewrun-system
---
# Source: reviewrun/templates/settings.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: reviewrun-settings
  namespace: reviewrun-system
data:
  settings.json: |
    {
      "allowInlinePolicies": true,
      "assignedUserIds": false,
      "cacheSize": "20Gi",
      "controller": "reviewrun-controller",
      "dailyTokens": {},
      "fairShare": {
        "maxLivePods": {},
        "maxReviewerTime": {},
        "reservedPercent": 10
      },
      "gateway": "reviewrun-gateway",
      "image": "registry.example/reviewrun:0.3.0",
      "imagePullPolicy": "IfNotPresent",
      "maxLivePods": 100,
      "modelUrls": [],
      "namespace": "reviewrun-system",
      "retention": {
        "artifacts": "720h",
        "caches": "168h",
        "records": "720h",
        "runs": "168h"
      },
      "sandbox": {
        "allowedImages": [
          "*"
        ],
        "annotations": {},
        "imagePullSecrets": [],
        "labels": {},
        "maxResources": {},
        "nodeSelector": {},
        "priorityClassName": "",
        "reserveStorage": false,
        "runtimeClassName": "",
        "scheduleTimeout": "5m",
        "setupHosts": [],
        "tolerations": []
      },
      "storage": {
        "maxArtifacts": "15Gi",
        "maxCaches": "4Gi",
        "readerGroups": [
          "system:serviceaccounts"
        ],
        "s3": {
          "bucket": "",
          "endpoint": "",
          "region": "us-east-1",
          "secretName": ""
        },
        "type": "volume",
        "volume": {
          "size": "20Gi",
          "storageClassName": ""
        }
      }
    }

---
# Source: reviewrun/templates/storage.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: reviewrun-gateway
  namespace: reviewrun-system
  # It holds the only copy of the archived records.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
---
# Source: reviewrun/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-controller
rules:
  - {apiGroups: [reviewrun.dev], resources: [reviewruns], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewruns/status], verbs: [update, patch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewpolicies], verbs: [get]}
  - {apiGroups: [reviewrun.dev], resources: [clusterreviewpolicies], verbs: [list]}
  - {apiGroups: [reviewrun.dev], resources: [reviewreports], verbs: [get, list, watch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewwaivers], verbs: [list, watch, create, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewrepositories], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [reviewrun.dev], resources: [revieworganizations], verbs: [list, watch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewrepositories/status, revieworganizations/status], verbs: [update]}
  - {apiGroups: [reviewrun.dev], resources: [reviewrecords], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewdisputes], verbs: [list, watch, create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [authorization.k8s.io], resources: [selfsubjectaccessreviews], verbs: [create]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [clusterreviewpolicies.reviewrun.dev, reviewarchives.reviewrun.dev, reviewdisputes.reviewrun.dev, revieworganizations.reviewrun.dev, reviewpolicies.reviewrun.dev, reviewrecords.reviewrun.dev, reviewreports.reviewrun.dev, reviewrepositories.reviewrun.dev, reviewruns.reviewrun.dev, reviewwaivers.reviewrun.dev, ]
    verbs: [get]
  # RBAC cannot name a prefix. The admission policy confines these writes to sandboxes.
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [resourcequotas, serviceaccounts], verbs: [get, create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create]}
---
# Source: reviewrun/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-gateway
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [reviewrun.dev], resources: [reviewruns, reviewrecords], verbs: [get]}
  - {apiGroups: [reviewrun.dev], resources: [reviewreports], verbs: [get, create]}
  - {apiGroups: [reviewrun.dev], resources: [reviewarchives], verbs: [get, create]}
  - {apiGroups: [reviewrun.dev], resources: [reviewdisputes], verbs: [list]}
  # For the digest of a workload's image, which is part of a cache entry's key. RBAC cannot name the sandboxes' prefix.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
# Source: reviewrun/templates/user-roles.yaml
# Bind these in each team's namespace. None is part of Kubernetes' own view, edit or admin role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-view
rules:
  - {apiGroups: [reviewrun.dev], resources: [reviewruns, reviewpolicies, reviewreports, reviewrecords, reviewwaivers, reviewdisputes, reviewrepositories, revieworganizations, reviewarchives], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
---
# Source: reviewrun/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-submit
rules:
  - {apiGroups: [reviewrun.dev], resources: [reviewruns, reviewpolicies, reviewreports, reviewrecords, reviewwaivers, reviewdisputes, reviewrepositories, revieworganizations, reviewarchives], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewruns], verbs: [create, update, patch, delete]}
  - {apiGroups: [reviewrun.dev], resources: [reviewdisputes], verbs: [create]}
---
# Source: reviewrun/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-waive
rules:
  - {apiGroups: [reviewrun.dev], resources: [reviewruns, reviewpolicies, reviewreports, reviewrecords, reviewwaivers, reviewdisputes, reviewrepositories, revieworganizations, reviewarchives], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [reviewrun.dev], resources: [reviewwaivers], verbs: [create, delete]}
---
# Source: reviewrun/templates/user-roles.yaml
# Policies decide what passes, so only this role writes them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-admin
rules:
  - {apiGroups: [reviewrun.dev], resources: ["*"], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
---
# Source: reviewrun/templates/user-roles.yaml
# For the account that restores a backup, with a ClusterRoleBinding. It can write any verdict, and any person's decision.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reviewrun-restore
rules:
  - {apiGroups: [reviewrun.dev], resources: [reviewrecords, reviewwaivers, reviewdisputes], verbs: [get, list, create, restore]}

---
# Source: reviewrun/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reviewrun-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reviewrun-controller}
subjects:
  - {kind: ServiceAccount, name: reviewrun-controller, namespace: reviewrun-system}
---
# Source: reviewrun/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reviewrun-gateway
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reviewrun-gateway}
subjects:
  - {kind: ServiceAccount, name: reviewrun-gateway, namespace: reviewrun-system}
---
# Source: reviewrun/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reviewrun-controller
  namespace: reviewrun-system
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [reviewrun-gateway], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [reviewrun-controller], verbs: [get, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
---
# Source: reviewrun/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reviewrun-gateway
  namespace: reviewrun-system
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [reviewrun-gateway], verbs: [list, watch]}
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
---
# Source: reviewrun/templates/storage.yaml
# Lets people ask the gateway for stored files. It gives only those of a namespace whose ReviewArchive they can read.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reviewrun-readers
  namespace: reviewrun-system
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["reviewrun-gateway:readers"], verbs: [get]}
---
# Source: reviewrun/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reviewrun-controller
  namespace: reviewrun-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reviewrun-controller}
subjects:
  - {kind: ServiceAccount, name: reviewrun-controller, namespace: reviewrun-system}
---
# Source: reviewrun/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reviewrun-gateway
  namespace: reviewrun-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reviewrun-gateway}
subjects:
  - {kind: ServiceAccount, name: reviewrun-gateway, namespace: reviewrun-system}

---
# Source: reviewrun/templates/storage.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reviewrun-readers
  namespace: reviewrun-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reviewrun-readers}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}

---
# Source: reviewrun/templates/controller.yaml
# Point an Ingress at it to have a forge's webhooks. Without them the controller polls.
apiVersion: v1
kind: Service
metadata:
  name: reviewrun-webhooks
  namespace: reviewrun-system
spec:
  selector:
    app.kubernetes.io/name: reviewrun
    app.kubernetes.io/component: controller
  ports:
    - {name: http, port: 80, targetPort: webhooks}

---
# Source: reviewrun/templates/gateway.yaml
apiVersion: v1
kind: Service
metadata:
  name: reviewrun-gateway
  namespace: reviewrun-system
spec:
  selector:
    app.kubernetes.io/name: reviewrun
    app.kubernetes.io/component: gateway
  ports:
    - {name: sandbox, port: 8080}
    - {name: canary, port: 8081}
    - {name: controller, port: 8082}
    - {name: readers, port: 8083}
---
# Source: reviewrun/templates/controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reviewrun-controller
  namespace: reviewrun-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: reviewrun
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reviewrun
        app.kubernetes.io/component: controller
      annotations:
        reviewrun.dev/settings: "053c7626d237b6a5"
    spec:
      serviceAccountName: reviewrun-controller
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: []
      nodeSelector: {}
      tolerations: []
      hostAliases: []
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: reviewrun
              app.kubernetes.io/component: controller
      containers:
        - name: controller
          image: "registry.example/reviewrun:0.3.0"
          imagePullPolicy: IfNotPresent
          args: [controller, --settings, /etc/reviewrun/settings.json, --log-level, info]
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {"limits":{"memory":"512Mi"},"requests":{"cpu":"50m","memory":"64Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          env:
            - {name: TMPDIR, value: /var/cache/reviewrun}
            # Each thread would otherwise keep a heap of its own.
            - {name: MALLOC_ARENA_MAX, value: "1"}
          volumeMounts:
            - {name: settings, mountPath: /etc/reviewrun, readOnly: true}
            - {name: gateway-token, mountPath: /var/run/reviewrun, readOnly: true}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: webhooks, containerPort: 8090}
          readinessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
      volumes:
        - name: settings
          configMap: {name: reviewrun-settings}
        - name: gateway-token
          projected:
            sources:
              - serviceAccountToken: {audience: reviewrun.dev/gateway, path: token}
---
# Source: reviewrun/templates/gateway.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reviewrun-gateway
  namespace: reviewrun-system
spec:
  replicas: 1
  # The old pod must let go of the volume first.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector:
    matchLabels:
      app.kubernetes.io/name: reviewrun
      app.kubernetes.io/component: gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reviewrun
        app.kubernetes.io/component: gateway
      annotations:
        reviewrun.dev/settings: "053c7626d237b6a5"
    spec:
      serviceAccountName: reviewrun-gateway
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: []
      nodeSelector: {}
      tolerations: []
      hostAliases: []
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: reviewrun
              app.kubernetes.io/component: gateway
      containers:
        - name: gateway
          image: "registry.example/reviewrun:0.3.0"
          imagePullPolicy: IfNotPresent
          args: [gateway, --settings, /etc/reviewrun/settings.json, --log-level, info]
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {"limits":{"memory":"2Gi"},"requests":{"cpu":"100m","memory":"128Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          env:
            - {name: TMPDIR, value: /var/cache/reviewrun}
            # Each thread would otherwise keep a heap of its own.
            - {name: MALLOC_ARENA_MAX, value: "1"}
          volumeMounts:
            - {name: settings, mountPath: /etc/reviewrun, readOnly: true}
            - {name: cache, mountPath: /var/cache/reviewrun}
            - {name: store, mountPath: /var/lib/reviewrun}
          ports:
            - {name: sandbox, containerPort: 8080}
            - {name: canary, containerPort: 8081}
            - {name: controller, containerPort: 8082}
            - {name: readers, containerPort: 8083}
            - {name: metrics, containerPort: 8084}
          readinessProbe: {httpGet: {path: /healthz, port: controller}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: controller}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
      volumes:
        - name: settings
          configMap: {name: reviewrun-settings}
        - name: cache
          emptyDir: {sizeLimit: 20Gi}
        - name: store
          persistentVolumeClaim: {claimName: reviewrun-gateway}
---
# Source: reviewrun/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reviewrun-sandboxes
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["", networking.k8s.io]
        apiVersions: ["*"]
        operations: ["*"]
        resources: [namespaces/*, pods/*, serviceaccounts/*, resourcequotas/*, networkpolicies/*, secrets/*]
  matchConditions:
    - name: controller
      expression: request.userInfo.username == 'system:serviceaccount:reviewrun-system:reviewrun-controller'
  variables:
    - name: touched
      expression: "request.resource.resource == 'namespaces' ? [dyn(object), dyn(oldObject)] : [dyn(namespaceObject)]"
  validations:
    - message: reviewrun's controller may write only to its own sandboxes
      expression: >-
        variables.touched.exists(n, n != null) && variables.touched.all(n, n == null ||
          n.metadata.name == 'reviewrun-sandbox-' + n.metadata.?labels[?'reviewrun.dev/run-uid'].orValue('') &&
          n.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == 'restricted' &&
          n.metadata.?labels[?'pod-security.kubernetes.io/enforce-version'].orValue('latest') == 'latest')
---
# Source: reviewrun/templates/admission.yaml
# A wildcard role in a team's namespace must not be enough to forge a result.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reviewrun-authorship
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [reviewrun.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [reviewreports, reviewrecords, reviewwaivers, reviewdisputes, reviewruns/status, reviewrepositories/status, revieworganizations/status]
  variables:
    - {name: kind, expression: request.resource.resource}
    - {name: user, expression: request.userInfo.username}
    - name: untouched
      expression: >-
        oldObject != null && dyn(object).spec == dyn(oldObject).spec &&
          dyn(object).metadata.?labels[?'reviewrun.dev/inputs'] == dyn(oldObject).metadata.?labels[?'reviewrun.dev/inputs']
    # The check names no namespace, so a wildcard role inside one does not pass it.
    - name: restores
      expression: >-
        request.operation == 'CREATE' && authorizer.group('reviewrun.dev').resource(variables.kind).check('restore').allowed()
  validations:
    - message: only reviewrun's gateway writes ReviewReports
      expression: variables.kind != 'reviewreports' || variables.user == 'system:serviceaccount:reviewrun-system:reviewrun-gateway' || variables.untouched
    - message: only reviewrun's controller writes ReviewRecords
      expression: >-
        variables.kind != 'reviewrecords' || variables.user == 'system:serviceaccount:reviewrun-system:reviewrun-controller' || variables.untouched || variables.restores
    - message: only reviewrun's controller writes a ReviewRun's status, a ReviewRepository's or a ReviewOrganization's
      expression: >-
        !(variables.kind in ['reviewruns', 'reviewrepositories', 'revieworganizations']) || variables.user == 'system:serviceaccount:reviewrun-system:reviewrun-controller'
    - messageExpression: "'spec.by must be your own name in this cluster: ' + variables.user"
      # Only the controller vouches for a forge's user, and for anyone else only as it brings an archived record back.
      expression: >-
        !(variables.kind in ['reviewwaivers', 'reviewdisputes']) || variables.untouched || dyn(object).spec.by == variables.user ||
          variables.user == 'system:serviceaccount:reviewrun-system:reviewrun-controller' &&
            (dyn(object).spec.by.matches('^(github|gitea|gitlab):') || dyn(object).metadata.?annotations[?'reviewrun.dev/restored'].hasValue()) ||
          variables.restores
---
# Source: reviewrun/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reviewrun-sandboxes
spec:
  policyName: reviewrun-sandboxes
  validationActions: [Deny]
---
# Source: reviewrun/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reviewrun-authorship
spec:
  policyName: reviewrun-authorship
  validationActions: [Deny]
