# OpenShift gives a pod that names no ids the first of its namespace's range.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: openshift-ids}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {platforms.reviewrun.test/openshift: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  reinvocationPolicy: Never
  matchConditions:
    - {name: unset, expression: "!object.spec.?securityContext.?runAsUser.hasValue()"}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: 'add', path: '/spec/securityContext/runAsUser', value: 1000680000},
           JSONPatch{op: 'add', path: '/spec/securityContext/fsGroup', value: 1000680000}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: openshift-ids}
spec: {policyName: openshift-ids}
---
# What the constraint restricted-v2 refuses.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: openshift-restricted}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {platforms.reviewrun.test/openshift: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  variables:
    - name: ids
      expression: >-
        [object.spec.securityContext.?runAsUser.orValue(0), object.spec.securityContext.?fsGroup.orValue(0)] +
          object.spec.containers.map(container, container.?securityContext.?runAsUser.orValue(1000680000))
  validations:
    - message: restricted-v2 allows only the namespace's range of ids
      expression: variables.ids.all(id, id >= 1000680000 && id < 1000690000)
    - message: restricted-v2 allows no privileges
      expression: >-
        object.spec.containers.all(container,
          !container.securityContext.allowPrivilegeEscalation && container.securityContext.capabilities.drop == ['ALL'])
    - message: restricted-v2 allows no other volumes
      expression: >-
        object.spec.?volumes.orValue([]).all(volume, has(volume.configMap) || has(volume.downwardAPI) ||
          has(volume.emptyDir) || has(volume.persistentVolumeClaim) || has(volume.projected) || has(volume.secret))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: openshift-restricted}
spec: {policyName: openshift-restricted, validationActions: [Deny]}
