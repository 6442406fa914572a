# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reviewdisputes.reviewrun.dev
spec:
  group: reviewrun.dev
  names:
    categories:
    - reviews
    kind: ReviewDispute
    plural: reviewdisputes
    singular: reviewdispute
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.recordRef
      name: Record
      type: string
    - jsonPath: .spec.finding
      name: Finding
      type: string
    - jsonPath: .spec.by
      name: By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Evidence against a model's finding. It starts a further round, in which the
          reviewer judges again.
        properties:
          spec:
            description: The finding, and the evidence against it. It cannot be changed.
            properties:
              by:
                description: Who disputes it. In a cluster, admission refuses any name but the caller's own.
                maxLength: 320
                minLength: 1
                type: string
              evidence:
                description: Why the finding is wrong.
                maxLength: 4000
                minLength: 1
                type: string
              finding:
                description: The finding's id.
                maxLength: 12
                pattern: ^[0-9a-f]{12}$
                type: string
              recordRef:
                description: "The change's ReviewRecord: `status.record` of any of its runs."
                maxLength: 253
                minLength: 1
                type: string
            required:
            - by
            - evidence
            - finding
            - recordRef
            type: object
            x-kubernetes-validations:
            - message: "cannot be changed: create another"
              rule: self == oldSelf
        required:
        - spec
        title: ReviewDispute
        type: object
    served: true
    storage: true
