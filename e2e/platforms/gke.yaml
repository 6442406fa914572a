# What GKE refuses once its insecure default bindings are turned off.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: gke-bindings}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {platforms.reviewrun.test/gke: "true"}}
    resourceRules: [{apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [rolebindings]}]
  validations:
    - message: GKE forbids bindings to this subject
      expression: >-
        object.?subjects.orValue([]).all(subject,
          !(subject.name in ['system:authenticated', 'system:unauthenticated', 'system:anonymous']))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: gke-bindings}
spec: {policyName: gke-bindings, validationActions: [Deny]}
