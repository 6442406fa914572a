# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterreviewpolicies.reviewrun.dev
spec:
  group: reviewrun.dev
  names:
    kind: ClusterReviewPolicy
    plural: clusterreviewpolicies
    singular: clusterreviewpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.gate.blockOn
      name: Blocks on
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A company's minimum. No run, binding or repository can remove its reviewers or
          loosen its gate.
        properties:
          spec:
            description: Which runs it applies to, and what it adds to their policies.
            properties:
              gate:
                default: {}
                description: What holds a change, whatever the team's own gate says.
                properties:
                  blockOn:
                    description: "Findings of these severities, and of any worse one, block: those of the team's own reviewers too."
                    items:
                      description: How much a finding matters. The worst sorts first.
                      enum:
                      - critical
                      - warning
                      - info
                      type: string
                    maxItems: 3
                    type: array
                  checksTimeout:
                    description: "How long to wait for them at least, such as 30m or 2h. Default: as the team's gate says."
                    maxLength: 16
                    minLength: 2
                    nullable: true
                    pattern: ^([0-9]{1,2}h)?([0-9]{1,4}m)?([0-9]{1,6}s)?$
                    type: string
                  requireChecks:
                    description: On a pull request, other CI checks that must have run and passed on the head.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  requireHuman:
                    description: >-
                      A change to one of these files needs a person's approval, as .gitignore
                      patterns with no `!`.
                    items:
                      maxLength: 512
                      minLength: 1
                      pattern: ^[^!]
                      type: string
                    maxItems: 256
                    type: array
                type: object
              namespaceSelector:
                description: "The namespaces to whose runs it applies, by their labels. Default: all."
                nullable: true
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn take values, and the other operators take none
                        rule: >-
                          (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) >
                          0)
                    maxItems: 64
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              repositories:
                description: "Narrows it to the repositories at or under these URLs, over any protocol and in any letter case. Default: all."
                items:
                  maxLength: 2048
                  pattern: ^https?://[^/\s@*]+(/[^\s*]*)?$
                  type: string
                maxItems: 256
                type: array
              reviewers:
                description: Added to each run, with this policy's name before their own.
                items:
                  description: >-
                    One reviewer. It has exactly one of `rules`, `tests`, `command`, `behavior` and
                    `agent`.
                  properties:
                    after:
                      description: Starts only once these reviewers have finished with nothing blocking.
                      items:
                        maxLength: 56
                        minLength: 1
                        type: string
                      maxItems: 16
                      type: array
                    agent:
                      description: >-
                        Has a model review in a role. With a `workspace` it can run code, and must
                        prove the bugs that it claims.
                      nullable: true
                      properties:
                        flows:
                          description: >-
                            Things that a user must be able to do with the built product. For the role
                            acceptance.
                          items:
                            maxLength: 1000
                            minLength: 1
                            type: string
                          maxItems: 64
                          type: array
                        maxDiffLines:
                          description: "The lines of diff that one round may review. Default: 20000."
                          format: int64
                          maximum: 10000000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        maxFiles:
                          description: "The files that one round may review. Default: 500."
                          format: int64
                          maximum: 100000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        maxPasses:
                          description: "How often it looks at the change, for as long as each look finds something new. Default: 3."
                          format: int64
                          maximum: 10.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        maxTokens:
                          description: "The tokens that one round may use, sent and received. Default: 2000000."
                          format: int64
                          maximum: 1000000000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        model:
                          description: The model that looks for faults, and that does each stage which names no other.
                          properties:
                            api:
                              description: "The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere)."
                              enum:
                              - anthropic
                              - openai
                              - openai-responses
                              type: string
                            contextTokens:
                              description: "The size of its context window, which decides how a large change is split. Default: 128000."
                              format: int64
                              maximum: 10000000.0
                              minimum: 4096.0
                              nullable: true
                              type: integer
                            effort:
                              description: "How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own."
                              enum:
                              - none
                              - minimal
                              - low
                              - medium
                              - high
                              - xhigh
                              - max
                              - null
                              nullable: true
                              type: string
                            fallback:
                              description: The model that takes over when this one refuses, or its server is away.
                              properties:
                                api:
                                  description: "The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere)."
                                  enum:
                                  - anthropic
                                  - openai
                                  - openai-responses
                                  type: string
                                contextTokens:
                                  description: "The size of its context window, which decides how a large change is split. Default: 128000."
                                  format: int64
                                  maximum: 10000000.0
                                  minimum: 4096.0
                                  nullable: true
                                  type: integer
                                effort:
                                  description: "How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own."
                                  enum:
                                  - none
                                  - minimal
                                  - low
                                  - medium
                                  - high
                                  - xhigh
                                  - max
                                  - null
                                  nullable: true
                                  type: string
                                legacyMaxTokens:
                                  description: >-
                                    Sends `max_tokens` in place of `max_completion_tokens`, for an openai server
                                    that knows only the former.
                                  type: boolean
                                name:
                                  description: The model's name on that server.
                                  maxLength: 256
                                  minLength: 1
                                  pattern: ^\S+$
                                  type: string
                                replyTokens:
                                  description: "The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut."
                                  format: int64
                                  maximum: 1000000.0
                                  minimum: 16.0
                                  nullable: true
                                  type: integer
                                url:
                                  description: "The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's."
                                  maxLength: 512
                                  nullable: true
                                  pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                                  type: string
                              required:
                              - api
                              - name
                              type: object
                            legacyMaxTokens:
                              description: >-
                                Sends `max_tokens` in place of `max_completion_tokens`, for an openai server
                                that knows only the former.
                              type: boolean
                            name:
                              description: The model's name on that server.
                              maxLength: 256
                              minLength: 1
                              pattern: ^\S+$
                              type: string
                            replyTokens:
                              description: "The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut."
                              format: int64
                              maximum: 1000000.0
                              minimum: 16.0
                              nullable: true
                              type: integer
                            url:
                              description: "The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's."
                              maxLength: 512
                              nullable: true
                              pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                              type: string
                          required:
                          - api
                          - name
                          type: object
                        requirements:
                          description: Statements that must each have code and a passing test. For the role spec.
                          items:
                            maxLength: 1000
                            minLength: 1
                            type: string
                          maxItems: 64
                          type: array
                        role:
                          description: >-
                            A built-in role such as general (the default) or security, or NAME for
                            .reviewrun/roles/NAME.md at the base.
                          maxLength: 56
                          minLength: 1
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        roleText:
                          description: >-
                            The role's Markdown, in place of its file. A team's role is copied here when
                            the policy is resolved.
                          maxLength: 16384
                          minLength: 1
                          nullable: true
                          type: string
                        scoreModel:
                          description: The model that scores findings. A cheap one will do.
                          nullable: true
                          properties:
                            api:
                              description: "The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere)."
                              enum:
                              - anthropic
                              - openai
                              - openai-responses
                              type: string
                            contextTokens:
                              description: "The size of its context window, which decides how a large change is split. Default: 128000."
                              format: int64
                              maximum: 10000000.0
                              minimum: 4096.0
                              nullable: true
                              type: integer
                            effort:
                              description: "How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own."
                              enum:
                              - none
                              - minimal
                              - low
                              - medium
                              - high
                              - xhigh
                              - max
                              - null
                              nullable: true
                              type: string
                            fallback:
                              description: The model that takes over when this one refuses, or its server is away.
                              properties:
                                api:
                                  description: "The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere)."
                                  enum:
                                  - anthropic
                                  - openai
                                  - openai-responses
                                  type: string
                                contextTokens:
                                  description: "The size of its context window, which decides how a large change is split. Default: 128000."
                                  format: int64
                                  maximum: 10000000.0
                                  minimum: 4096.0
                                  nullable: true
                                  type: integer
                                effort:
                                  description: "How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own."
                                  enum:
                                  - none
                                  - minimal
                                  - low
                                  - medium
                                  - high
                                  - xhigh
                                  - max
                                  - null
                                  nullable: true
                                  type: string
                                legacyMaxTokens:
                                  description: >-
                                    Sends `max_tokens` in place of `max_completion_tokens`, for an openai server
                                    that knows only the former.
                                  type: boolean
                                name:
                                  description: The model's name on that server.
                                  maxLength: 256
                                  minLength: 1
                                  pattern: ^\S+$
                                  type: string
                                replyTokens:
                                  description: "The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut."
                                  format: int64
                                  maximum: 1000000.0
                                  minimum: 16.0
                                  nullable: true
                                  type: integer
                                url:
                                  description: "The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's."
                                  maxLength: 512
                                  nullable: true
                                  pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                                  type: string
                              required:
                              - api
                              - name
                              type: object
                            legacyMaxTokens:
                              description: >-
                                Sends `max_tokens` in place of `max_completion_tokens`, for an openai server
                                that knows only the former.
                              type: boolean
                            name:
                              description: The model's name on that server.
                              maxLength: 256
                              minLength: 1
                              pattern: ^\S+$
                              type: string
                            replyTokens:
                              description: "The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut."
                              format: int64
                              maximum: 1000000.0
                              minimum: 16.0
                              nullable: true
                              type: integer
                            url:
                              description: "The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's."
                              maxLength: 512
                              nullable: true
                              pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                              type: string
                          required:
                          - api
                          - name
                          type: object
                        verifyModel:
                          description: >-
                            The model that tries to refute findings. One of another family makes other
                            mistakes.
                          nullable: true
                          properties:
                            api:
                              description: "The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere)."
                              enum:
                              - anthropic
                              - openai
                              - openai-responses
                              type: string
                            contextTokens:
                              description: "The size of its context window, which decides how a large change is split. Default: 128000."
                              format: int64
                              maximum: 10000000.0
                              minimum: 4096.0
                              nullable: true
                              type: integer
                            effort:
                              description: "How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own."
                              enum:
                              - none
                              - minimal
                              - low
                              - medium
                              - high
                              - xhigh
                              - max
                              - null
                              nullable: true
                              type: string
                            fallback:
                              description: The model that takes over when this one refuses, or its server is away.
                              properties:
                                api:
                                  description: "The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere)."
                                  enum:
                                  - anthropic
                                  - openai
                                  - openai-responses
                                  type: string
                                contextTokens:
                                  description: "The size of its context window, which decides how a large change is split. Default: 128000."
                                  format: int64
                                  maximum: 10000000.0
                                  minimum: 4096.0
                                  nullable: true
                                  type: integer
                                effort:
                                  description: "How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own."
                                  enum:
                                  - none
                                  - minimal
                                  - low
                                  - medium
                                  - high
                                  - xhigh
                                  - max
                                  - null
                                  nullable: true
                                  type: string
                                legacyMaxTokens:
                                  description: >-
                                    Sends `max_tokens` in place of `max_completion_tokens`, for an openai server
                                    that knows only the former.
                                  type: boolean
                                name:
                                  description: The model's name on that server.
                                  maxLength: 256
                                  minLength: 1
                                  pattern: ^\S+$
                                  type: string
                                replyTokens:
                                  description: "The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut."
                                  format: int64
                                  maximum: 1000000.0
                                  minimum: 16.0
                                  nullable: true
                                  type: integer
                                url:
                                  description: "The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's."
                                  maxLength: 512
                                  nullable: true
                                  pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                                  type: string
                              required:
                              - api
                              - name
                              type: object
                            legacyMaxTokens:
                              description: >-
                                Sends `max_tokens` in place of `max_completion_tokens`, for an openai server
                                that knows only the former.
                              type: boolean
                            name:
                              description: The model's name on that server.
                              maxLength: 256
                              minLength: 1
                              pattern: ^\S+$
                              type: string
                            replyTokens:
                              description: "The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut."
                              format: int64
                              maximum: 1000000.0
                              minimum: 16.0
                              nullable: true
                              type: integer
                            url:
                              description: "The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's."
                              maxLength: 512
                              nullable: true
                              pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                              type: string
                          required:
                          - api
                          - name
                          type: object
                      required:
                      - model
                      type: object
                    artifacts:
                      description: >-
                        Files to keep from its workspace, such as screenshots, as .gitignore patterns
                        from the folder that it runs in.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      type: array
                    behavior:
                      description: >-
                        Calls the changed functions on the base and on the head, in a workspace, and
                        shows where they differ.
                      nullable: true
                      properties:
                        block:
                          description: "Which differences are critical: untested (the default), nothing, crashes (and hangs), or all. The others are warnings."
                          enum:
                          - untested
                          - nothing
                          - crashes
                          - all
                          - null
                          nullable: true
                          type: string
                        budget:
                          description: "How much to search, such as 20s or 2m. It stands for a fixed amount of work. Default: 20s."
                          maxLength: 16
                          minLength: 2
                          nullable: true
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                        seed:
                          description: "Chooses the inputs. Default: 0."
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          nullable: true
                          type: integer
                        test:
                          description: >-
                            The script that runs the project's tests, for `sh -e`. Their calls are the
                            first to be tried.
                          maxLength: 16384
                          minLength: 1
                          type: string
                      required:
                      - test
                      type: object
                    command:
                      description: Runs a linter, a test suite or any other program in a workspace.
                      nullable: true
                      properties:
                        maxTokens:
                          description: "With `model`: the tokens that one round may use, sent and received. Default: 2000000."
                          format: int64
                          maximum: 1000000000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        model:
                          description: "Makes the program an agent: it gets this model on loopback, with no key, and its findings are checked as a model's."
                          nullable: true
                          properties:
                            api:
                              description: "The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere)."
                              enum:
                              - anthropic
                              - openai
                              - openai-responses
                              type: string
                            contextTokens:
                              description: "The size of its context window, which decides how a large change is split. Default: 128000."
                              format: int64
                              maximum: 10000000.0
                              minimum: 4096.0
                              nullable: true
                              type: integer
                            effort:
                              description: "How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own."
                              enum:
                              - none
                              - minimal
                              - low
                              - medium
                              - high
                              - xhigh
                              - max
                              - null
                              nullable: true
                              type: string
                            fallback:
                              description: The model that takes over when this one refuses, or its server is away.
                              properties:
                                api:
                                  description: "The wire format: anthropic, openai (Responses at OpenAI, Chat Completions elsewhere) or openai-responses (anywhere)."
                                  enum:
                                  - anthropic
                                  - openai
                                  - openai-responses
                                  type: string
                                contextTokens:
                                  description: "The size of its context window, which decides how a large change is split. Default: 128000."
                                  format: int64
                                  maximum: 10000000.0
                                  minimum: 4096.0
                                  nullable: true
                                  type: integer
                                effort:
                                  description: "How hard it thinks: none, minimal, low, medium, high, xhigh or max. Default: the model's own."
                                  enum:
                                  - none
                                  - minimal
                                  - low
                                  - medium
                                  - high
                                  - xhigh
                                  - max
                                  - null
                                  nullable: true
                                  type: string
                                legacyMaxTokens:
                                  description: >-
                                    Sends `max_tokens` in place of `max_completion_tokens`, for an openai server
                                    that knows only the former.
                                  type: boolean
                                name:
                                  description: The model's name on that server.
                                  maxLength: 256
                                  minLength: 1
                                  pattern: ^\S+$
                                  type: string
                                replyTokens:
                                  description: "The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut."
                                  format: int64
                                  maximum: 1000000.0
                                  minimum: 16.0
                                  nullable: true
                                  type: integer
                                url:
                                  description: "The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's."
                                  maxLength: 512
                                  nullable: true
                                  pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                                  type: string
                              required:
                              - api
                              - name
                              type: object
                            legacyMaxTokens:
                              description: >-
                                Sends `max_tokens` in place of `max_completion_tokens`, for an openai server
                                that knows only the former.
                              type: boolean
                            name:
                              description: The model's name on that server.
                              maxLength: 256
                              minLength: 1
                              pattern: ^\S+$
                              type: string
                            replyTokens:
                              description: "The longest reply, reasoning included. Default: 16000 or a quarter of a smaller window, and more after a cut."
                              format: int64
                              maximum: 1000000.0
                              minimum: 16.0
                              nullable: true
                              type: integer
                            url:
                              description: "The server's http or https base URL, with no user or query. For openai it ends in /v1. Default: the provider's."
                              maxLength: 512
                              nullable: true
                              pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                              type: string
                          required:
                          - api
                          - name
                          type: object
                        report:
                          description: Reads findings from the program's report instead of its exit code.
                          nullable: true
                          properties:
                            filter:
                              description: "Which of a linter's findings count: new (the default: on added lines, or not on the base), added, files or all."
                              enum:
                              - new
                              - added
                              - files
                              - all
                              - null
                              nullable: true
                              type: string
                            format:
                              description: findings, sarif, rdjson, rdjsonl, checkstyle, junit, eslint or text.
                              enum:
                              - findings
                              - sarif
                              - rdjson
                              - rdjsonl
                              - checkstyle
                              - junit
                              - eslint
                              - text
                              type: string
                            path:
                              description: "The file that the program writes, from the folder that it runs in. Default: its standard output."
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          required:
                          - format
                          type: object
                        run:
                          description: >-
                            The script, for `sh -e`. Without `report`, an exit code other than 0 is a
                            critical finding.
                          maxLength: 16384
                          minLength: 1
                          type: string
                      required:
                      - run
                      type: object
                    folder:
                      description: >-
                        Confines it to one folder, from which `paths` and `workspace.dir` are then
                        read. `include` sets this.
                      maxLength: 256
                      minLength: 1
                      nullable: true
                      type: string
                    harness:
                      description: >-
                        More files that steer its command, beside the known ones, as .gitignore
                        patterns. The base's are run too.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                    mandatory:
                      description: |-
                        With true, `gate.ignorePaths` does not apply to it, and a comment sets its blockers aside only with a person's
                        approval. A ClusterReviewPolicy sets this.
                      type: boolean
                    name:
                      description: "Its name: lower-case letters, digits and hyphens."
                      maxLength: 56
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    paths:
                      description: "The files that it reviews, as .gitignore patterns. If none of them changed it is skipped. Default: all."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                    required:
                      description: "With false it only advises: its findings and its failure are shown and do not hold the change."
                      nullable: true
                      type: boolean
                    rules:
                      description: Runs built-in and custom rules on the added lines. `{}` takes the defaults.
                      nullable: true
                      properties:
                        custom:
                          description: Your own rules.
                          items:
                            description: A rule of your own. It has exactly one of `pattern` and `regex`.
                            properties:
                              id:
                                description: "Its name: lower-case letters, digits and hyphens."
                                maxLength: 63
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              languages:
                                description: "The languages that it runs on: javascript, typescript, python, go, rust, java."
                                items:
                                  maxLength: 16
                                  minLength: 1
                                  type: string
                                maxItems: 8
                                type: array
                              message:
                                description: What to tell the author.
                                maxLength: 1000
                                minLength: 1
                                type: string
                              paths:
                                description: "The files that it runs on, as .gitignore patterns. Default: all."
                                items:
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                maxItems: 32
                                type: array
                              pattern:
                                description: >-
                                  Code to match by syntax, where $X stands for one node and $$$ for any number.
                                  It needs `languages`.
                                maxLength: 1000
                                minLength: 1
                                nullable: true
                                type: string
                              regex:
                                description: A regular expression to match on each added line.
                                maxLength: 1000
                                minLength: 1
                                nullable: true
                                type: string
                              severity:
                                description: critical, warning (the default) or info.
                                enum:
                                - critical
                                - warning
                                - info
                                - null
                                nullable: true
                                type: string
                            required:
                            - id
                            - message
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of pattern and regex
                              rule: has(self.pattern) != has(self.regex)
                          maxItems: 128
                          type: array
                        severities:
                          additionalProperties:
                            description: A severity, or off.
                            enum:
                            - critical
                            - warning
                            - info
                            - "off"
                            type: string
                          description: Gives rules, by id, another severity, or turns them off.
                          maxProperties: 256
                          type: object
                      type: object
                    tests:
                      description: Runs the project's tests in a workspace, and compares each test with the base's.
                      nullable: true
                      properties:
                        budget:
                          description: "How long coverage and mutation of the added lines may take, such as 30s or 5m. 0s turns both off. Default: 2m."
                          maxLength: 16
                          minLength: 2
                          nullable: true
                          pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                          type: string
                        report:
                          description: >-
                            Where the results are, for a runner other than pytest, unittest, node:test,
                            vitest, jest, mocha, go and cargo.
                          nullable: true
                          properties:
                            format:
                              description: The report's format.
                              enum:
                              - junit
                              - tap
                              type: string
                            path:
                              description: "The file that the command writes, from the folder that it runs in. Default: standard output."
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          required:
                          - format
                          type: object
                        requireFailingTest:
                          description: A change to source code must bring a test that fails on the base.
                          type: boolean
                        run:
                          description: The project's own test command, for `sh -e`.
                          maxLength: 16384
                          minLength: 1
                          type: string
                        severities:
                          additionalProperties:
                            description: A severity, or off.
                            enum:
                            - critical
                            - warning
                            - info
                            - "off"
                            type: string
                          description: >-
                            Gives kinds of finding, such as test-dropped, another severity, or turns them
                            off.
                          maxProperties: 32
                          type: object
                      required:
                      - run
                      type: object
                    timeout:
                      description: "How long it may take, such as 90s, 10m or 1h30m. Default: 10m."
                      maxLength: 16
                      minLength: 2
                      nullable: true
                      pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                      type: string
                      x-kubernetes-validations:
                      - message: must be above 0 and at most 24h
                        rule: duration(self) > duration('0s') && duration(self) <= duration('24h')
                    workspace:
                      description: Where its code runs.
                      nullable: true
                      properties:
                        dir:
                          description: The folder to run in, from the repository's root.
                          maxLength: 256
                          minLength: 1
                          nullable: true
                          type: string
                        env:
                          additionalProperties:
                            type: string
                          description: "Variables for `install`, `setup` and the command. They are not secret: the change's code can read them."
                          maxProperties: 64
                          type: object
                        image:
                          description: >-
                            The container image, which must have `sh`. A cluster needs it; bubblewrap uses
                            the host's tools instead.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          pattern: ^\S+$
                          type: string
                        install:
                          description: Installs the dependencies. It runs first, and what it leaves is cached.
                          nullable: true
                          properties:
                            inputs:
                              description: >-
                                The files that it needs, as .gitignore patterns like `paths`. A change to one
                                of them installs again.
                              items:
                                maxLength: 256
                                minLength: 1
                                type: string
                              maxItems: 64
                              type: array
                            run:
                              description: The script, such as `npm ci`.
                              maxLength: 16384
                              minLength: 1
                              type: string
                          required:
                          - run
                          type: object
                        keep:
                          description: >-
                            Folders of a compiler's cache, such as target or ~/.cache/go-build. A run of
                            the base fills them.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 16
                          type: array
                        lfs:
                          description: >-
                            The Git LFS files that are to have their content, as path patterns. Others stay
                            pointers.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                        resources:
                          description: Limits on the container.
                          nullable: true
                          properties:
                            cpu:
                              description: Cores, such as "2" or 500m.
                              maxLength: 8
                              nullable: true
                              pattern: ^([0-9]{1,3}(\.[0-9]{1,3})?|[0-9]{1,6}m)$
                              type: string
                            memory:
                              description: Memory, such as 512Mi or 4Gi.
                              maxLength: 8
                              nullable: true
                              pattern: ^[1-9][0-9]{0,5}(Mi|Gi|M|G)$
                              type: string
                            storage:
                              description: Disk space, such as 10Gi.
                              maxLength: 8
                              nullable: true
                              pattern: ^[1-9][0-9]{0,5}(Mi|Gi|M|G)$
                              type: string
                          type: object
                        services:
                          description: Servers that run beside the command and answer on localhost, such as a database.
                          items:
                            description: A server that runs beside the command.
                            properties:
                              args:
                                description: Arguments for the image's entrypoint.
                                items:
                                  maxLength: 1024
                                  type: string
                                maxItems: 32
                                type: array
                              env:
                                additionalProperties:
                                  type: string
                                description: Its variables.
                                maxProperties: 64
                                type: object
                              image:
                                description: Its container image. It runs as a user other than root.
                                maxLength: 512
                                minLength: 1
                                pattern: ^\S+$
                                type: string
                              name:
                                description: "Its name: lower-case letters, digits and hyphens."
                                maxLength: 40
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              port:
                                description: The port on localhost that must accept connections before the command starts.
                                format: int64
                                maximum: 65535.0
                                minimum: 1.0
                                nullable: true
                                type: integer
                              resources:
                                description: Limits on its container.
                                nullable: true
                                properties:
                                  cpu:
                                    description: Cores, such as "2" or 500m.
                                    maxLength: 8
                                    nullable: true
                                    pattern: ^([0-9]{1,3}(\.[0-9]{1,3})?|[0-9]{1,6}m)$
                                    type: string
                                  memory:
                                    description: Memory, such as 512Mi or 4Gi.
                                    maxLength: 8
                                    nullable: true
                                    pattern: ^[1-9][0-9]{0,5}(Mi|Gi|M|G)$
                                    type: string
                                  storage:
                                    description: Disk space, such as 10Gi.
                                    maxLength: 8
                                    nullable: true
                                    pattern: ^[1-9][0-9]{0,5}(Mi|Gi|M|G)$
                                    type: string
                                type: object
                              writable:
                                description: >-
                                  Folders that it may write besides /tmp, such as its data folder. Known for
                                  PostgreSQL, MySQL and Redis.
                                items:
                                  maxLength: 256
                                  pattern: ^/.+
                                  type: string
                                maxItems: 8
                                type: array
                            required:
                            - image
                            - name
                            type: object
                          maxItems: 8
                          type: array
                        setup:
                          description: A script that runs on every review, with the whole checkout, before the command.
                          maxLength: 16384
                          minLength: 1
                          nullable: true
                          type: string
                        setupHosts:
                          description: "Hosts that `install` and `setup` may reach by a proxy: `name` (ports 80 and 443), `name:port` or `*.domain`."
                          items:
                            maxLength: 260
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                        submodules:
                          description: "The submodules to check out, as path patterns. Default: all. `[]` leaves their folders empty."
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          nullable: true
                          type: array
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of rules, tests, command, behavior and agent
                    rule: "[has(self.rules), has(self.tests), has(self.command), has(self.behavior), has(self.agent)].exists_one(given, given)"
                  - fieldPath: .after
                    message: cannot name the reviewer itself
                    rule: "!has(self.after) || !(self.name in self.after)"
                  - fieldPath: .workspace
                    message: rules runs no code and takes no workspace
                    rule: "!(has(self.rules) && has(self.workspace))"
                  - fieldPath: .workspace
                    message: a reviewer that runs code needs workspace.image to run in
                    rule: "!has(self.tests) && !has(self.command) && !has(self.behavior) || has(self.workspace) && has(self.workspace.image)"
                  - fieldPath: .workspace
                    message: an agent's workspace needs an image
                    rule: "!has(self.agent) || !has(self.workspace) || has(self.workspace.image)"
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - fieldPath: .reviewers
              message: each name in after must be a reviewer's
              rule: "!has(self.reviewers) || self.reviewers.all(r, !has(r.after) || r.after.all(a, self.reviewers.exists(other, other.name == a)))"
        required:
        - spec
        title: ClusterReviewPolicy
        type: object
    served: true
    storage: true
