# EKS refuses none of this. What would fail there later is refused here.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: eks-role}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {platforms.reviewrun.test/eks: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts]}]
  validations:
    - message: without this annotation IRSA gives the gateway no role
      expression: >-
        object.metadata.name != 'reviewrun-gateway' ||
          object.metadata.?annotations[?'eks.amazonaws.com/role-arn'].orValue('') == 'arn:aws:iam::111122223333:role/reviewrun-gateway'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: eks-role}
spec: {policyName: eks-role, validationActions: [Deny]}
---
# Karpenter reads only its own annotation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: eks-karpenter}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {platforms.reviewrun.test/eks: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - message: Karpenter would drain this reviewer's node
      expression: >-
        !object.metadata.?labels[?'reviewrun.dev/run-uid'].hasValue() ||
          object.metadata.?annotations[?'karpenter.sh/do-not-disrupt'].orValue('') == 'true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: eks-karpenter}
spec: {policyName: eks-karpenter, validationActions: [Deny]}
---
# What IRSA's webhook adds to the pods of that service account.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: eks-identity}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {platforms.reviewrun.test/eks: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  reinvocationPolicy: Never
  matchConditions:
    - {name: gateway, expression: "object.spec.?serviceAccountName.orValue('') == 'reviewrun-gateway'"}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: 'add', path: '/spec/containers/0/env/-',
             value: {'name': 'AWS_ROLE_ARN', 'value': 'arn:aws:iam::111122223333:role/reviewrun-gateway'}},
           JSONPatch{op: 'add', path: '/spec/containers/0/env/-',
             value: {'name': 'AWS_WEB_IDENTITY_TOKEN_FILE', 'value': '/var/run/secrets/eks.amazonaws.com/serviceaccount/token'}},
           JSONPatch{op: 'add', path: '/spec/containers/0/volumeMounts/-',
             value: {'name': 'aws-iam-token', 'mountPath': '/var/run/secrets/eks.amazonaws.com/serviceaccount'}},
           JSONPatch{op: 'add', path: '/spec/volumes/-', value: {'name': dyn('aws-iam-token'),
             'projected': dyn({'sources': [{'serviceAccountToken': {'audience': 'sts.amazonaws.com', 'path': 'token'}}]})}}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: eks-identity}
spec: {policyName: eks-identity}
