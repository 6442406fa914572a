# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reviewarchives.reviewrun.dev
spec:
  group: reviewrun.dev
  names:
    kind: ReviewArchive
    plural: reviewarchives
    singular: reviewarchive
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Whoever may read this may read the namespace's logs, artifacts and archived
          records.
        properties:
          spec:
            description: >-
              Where the namespace's logs, artifacts and archived records are, and the key to
              them.
            properties:
              key:
                description: >-
                  The gateway serves this namespace's files to whoever shows it. Change it to
                  lock out those who noted it.
                maxLength: 128
                minLength: 32
                pattern: ^[-_a-zA-Z0-9]+$
                type: string
              service:
                description: The gateway's Service, as NAMESPACE/NAME.
                maxLength: 127
                pattern: ^[-a-z0-9]+/[-a-z0-9]+$
                type: string
            required:
            - key
            - service
            type: object
        required:
        - spec
        title: ReviewArchive
        type: object
    served: true
    storage: true
