# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reviewwaivers.reviewrun.dev
spec:
  group: reviewrun.dev
  names:
    categories:
    - reviews
    kind: ReviewWaiver
    plural: reviewwaivers
    singular: reviewwaiver
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.recordRef
      name: Record
      type: string
    - jsonPath: .spec.finding
      name: Finding
      type: string
    - jsonPath: .spec.reviewer
      name: Reviewer
      type: string
    - jsonPath: .spec.by
      name: By
      type: string
    - jsonPath: .spec.until
      name: Until
      type: string
    - jsonPath: .spec.reason
      name: Reason
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A person's decision on one change. Its arrival, expiry or deletion starts a
          further round.
        properties:
          spec:
            description: "The decision: set `finding` aside, excuse `reviewer` on `head`, or approve `head`. It cannot be changed."
            properties:
              as:
                description: "How the finding is set aside: accepted-risk (the default), false-positive or deferred."
                enum:
                - accepted-risk
                - false-positive
                - deferred
                - null
                nullable: true
                type: string
              by:
                description: Who decided. In a cluster, admission refuses any name but the caller's own.
                maxLength: 320
                minLength: 1
                type: string
              finding:
                description: The id of the finding to set aside.
                maxLength: 12
                nullable: true
                pattern: ^[0-9a-f]{12}$
                type: string
              head:
                description: >-
                  The full commit id on which `finding` is set aside or `reviewer` is excused.
                  With neither, it is approved.
                maxLength: 64
                nullable: true
                pattern: ^([0-9a-f]{40}|[0-9a-f]{64})$
                type: string
              reason:
                description: Why.
                maxLength: 1000
                minLength: 1
                type: string
              recordRef:
                description: "The change's ReviewRecord: `status.record` of any of its runs."
                maxLength: 253
                minLength: 1
                type: string
              reviewer:
                description: The unfinished reviewer to excuse on `head`.
                maxLength: 56
                minLength: 1
                nullable: true
                type: string
              seen:
                description: >-
                  A digest of the failure or the difference that the person saw. The decision
                  covers no other.
                maxLength: 12
                nullable: true
                pattern: ^[0-9a-f]{12}$
                type: string
              until:
                description: When the decision lapses.
                format: date-time
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: must be a time between the years 2000 and 9000
                  rule: >-
                    self > timestamp('2000-01-01T00:00:00Z') && self <
                    timestamp('9000-01-01T00:00:00Z')
            required:
            - by
            - reason
            - recordRef
            type: object
            x-kubernetes-validations:
            - message: "cannot be changed: create another"
              rule: self == oldSelf
            - message: give finding, or reviewer and head, or head alone
              rule: "has(self.finding) ? !has(self.reviewer) : has(self.head)"
        required:
        - spec
        title: ReviewWaiver
        type: object
    served: true
    storage: true
