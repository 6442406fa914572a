# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: revieworganizations.reviewrun.dev
spec:
  group: reviewrun.dev
  names:
    categories:
    - reviews
    kind: ReviewOrganization
    plural: revieworganizations
    singular: revieworganization
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.url
      name: URL
      type: string
    - jsonPath: .status.repositories
      name: Repositories
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Required")].status
      name: Required
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Keeps a ReviewRepository for each repository of an organization or group.
        properties:
          spec:
            description: >-
              Which repositories to gate, and how. A credential must name its URL and this
              namespace.
            properties:
              approvePasses:
                description: >-
                  Also approves each head that passes, for as long as it does. Others can set a
                  commit status, but not give this.
                type: boolean
              audit:
                description: Checks the gated branches on a schedule. `{}` takes the defaults.
                nullable: true
                properties:
                  accepted:
                    description: Such commits that someone has looked at. They are no longer reported.
                    items:
                      maxLength: 64
                      pattern: ^[0-9a-f]{7,64}$
                      type: string
                    maxItems: 1000
                    type: array
                  commitsEvery:
                    description: "How often to look for commits that came with no pull request merged with a Pass. Default: 1h."
                    maxLength: 16
                    minLength: 2
                    nullable: true
                    pattern: ^([0-9]{1,3}h)?([0-9]{1,4}m)?([0-9]{1,6}s)?$
                    type: string
                  policyEvery:
                    description: "How often to run that policy. Default: 24h."
                    maxLength: 16
                    minLength: 2
                    nullable: true
                    pattern: ^([0-9]{1,3}h)?([0-9]{1,4}m)?([0-9]{1,6}s)?$
                    type: string
                  policyRef:
                    description: A ReviewPolicy to run over every file of each gated branch.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
              authorsMayDecide:
                default: false
                description: >-
                  Lets an author with write access waive, defer and approve on their own pull
                  request.
                type: boolean
              branches:
                description: "The base branches to gate. `*` stands for a part of a name, and `**` for several. Default: the default branch."
                items:
                  maxLength: 256
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
              drafts:
                default: Review
                description: Review, or Wait until the pull request is ready for review.
                enum:
                - Review
                - Wait
                type: string
              exclude:
                description: Those of them to leave out, named in the same way.
                items:
                  maxLength: 256
                  minLength: 1
                  type: string
                maxItems: 1000
                type: array
              followUp:
                default: Deferred
                description: "What the issue that follows a merge lists: the Deferred findings, or All that are left."
                enum:
                - Deferred
                - All
                type: string
              forge:
                default: GitHub
                description: "The kind of server: GitHub, Gitea or GitLab. It cannot be changed."
                enum:
                - GitHub
                - Gitea
                - GitLab
                type: string
                x-kubernetes-validations:
                - message: "cannot be changed: create another"
                  rule: self == oldSelf
              forks:
                default: Review
                description: Review, or Wait for `/reviewrun retry` from someone with write access.
                enum:
                - Review
                - Wait
                type: string
              forksMayUseRegistries:
                description: Lets a fork's code read private registries with this namespace's credentials.
                type: boolean
              mergeMethod:
                default: merge
                description: "How a tier with autoMerge is merged: merge, squash or rebase."
                enum:
                - merge
                - squash
                - rebase
                type: string
              mode:
                default: Enforce
                description: >-
                  Enforce reports as `reviewrun`. Observe reports as `reviewrun-observe`, and
                  never approves or merges.
                enum:
                - Enforce
                - Observe
                type: string
              policyRef:
                description: "The name of a ReviewPolicy in this namespace. Default: .reviewrun.yaml at the base's tip, else the default."
                maxLength: 253
                minLength: 1
                nullable: true
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              pollInterval:
                description: "How often to ask the forge what changed. At GitHub an unchanged answer costs no rate limit. Default: 30s."
                maxLength: 16
                minLength: 2
                nullable: true
                pattern: ^([0-9]{1,3}h)?([0-9]{1,4}m)?([0-9]{1,6}s)?$
                type: string
              repositories:
                description: "The repositories to gate, by their path under the URL. `*` stands for a part of a name, and `**` for several. Default: all."
                items:
                  maxLength: 256
                  minLength: 1
                  type: string
                maxItems: 1000
                type: array
              url:
                description: "https://HOST/NAME: an organization, or at GitLab a group or subgroup. It cannot be changed."
                maxLength: 512
                pattern: ^https?://[^/@\s]+(/[-\w.]+)+/?$
                type: string
                x-kubernetes-validations:
                - message: "cannot be changed: create another"
                  rule: self == oldSelf
            required:
            - url
            type: object
          status:
            default:
              observedGeneration: -1
            description: Whether its repositories are found and gated.
            nullable: true
            properties:
              conditions:
                description: Ready and Required, each true if it is for all the repositories, and Stalled.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                default: 0
                description: The generation that the operator last saw, or -1 before it has seen the object.
                format: int64
                type: integer
              repositories:
                default: 0
                description: How many ReviewRepository objects it keeps.
                format: int64
                maximum: 4294967295
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: ReviewOrganization
        type: object
    served: true
    storage: true
    subresources:
      status: {}
