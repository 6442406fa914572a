# What GKE Autopilot refuses. What it admits and then evicts, or bills more for, is refused here too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: autopilot-pods}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {platforms.reviewrun.test/autopilot: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  variables:
    - name: requested
      expression: >-
        object.spec.containers.map(container,
          quantity(dyn(container).resources.?requests[?'ephemeral-storage'].orValue('1Gi')).asInteger()).sum()
    - name: sizes
      expression: >-
        object.spec.?volumes.orValue([]).map(volume, quantity(dyn(volume).?emptyDir.?sizeLimit.orValue('0')).asInteger())
  validations:
    - message: Autopilot allows a pod 10Gi of ephemeral storage
      expression: variables.requested <= quantity('10Gi').asInteger()
    - message: Autopilot would evict this pod before its volume is full
      expression: variables.sizes.all(size, size <= variables.requested)
    - message: Autopilot would bill this pod as one of extended duration
      expression: object.metadata.?annotations[?'cluster-autoscaler.kubernetes.io/safe-to-evict'].orValue('') != 'false'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: autopilot-pods}
spec: {policyName: autopilot-pods, validationActions: [Deny]}
