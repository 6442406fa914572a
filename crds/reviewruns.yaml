# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reviewruns.reviewrun.dev
spec:
  group: reviewrun.dev
  names:
    categories:
    - reviews
    kind: ReviewRun
    plural: reviewruns
    shortNames:
    - rr
    singular: reviewrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.blocking
      name: Blocking
      type: integer
    - jsonPath: .status.progress
      name: Reviewers
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="CleanedUp")].status
      name: CleanedUp
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.commits.head
      name: Head
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One round of review on one head of a change.
        properties:
          spec:
            description: What to review, and by which policy. Only `cancel` can be changed.
            properties:
              cancel:
                description: >-
                  Set it to true to stop the run. Its verdict is then Cancelled, unless it
                  already has one.
                type: boolean
              change:
                description: |-
                  Names the change. Runs with one url and change share a ledger, and a newer one cancels an older.
                  Without it the run has a ledger of its own, which is deleted with it.
                maxLength: 256
                minLength: 1
                nullable: true
                type: string
              description:
                description: The change's description.
                maxLength: 65536
                nullable: true
                type: string
              policy:
                description: "The policy. With neither this nor `policyRef`: .reviewrun.yaml at the base's tip, else the default."
                nullable: true
                properties:
                  gate:
                    default:
                      blockOn:
                      - critical
                    description: What holds a change.
                    properties:
                      blockOn:
                        default:
                        - critical
                        description: Findings of these severities, and of any worse one, block.
                        items:
                          description: How much a finding matters. The worst sorts first.
                          enum:
                          - critical
                          - warning
                          - info
                          type: string
                        maxItems: 3
                        minItems: 1
                        type: array
                      checksTimeout:
                        description: "How long to wait for them, from the run's start, such as 30m or 2h. Default: 1h."
                        maxLength: 16
                        minLength: 2
                        nullable: true
                        pattern: ^([0-9]{1,2}h)?([0-9]{1,4}m)?([0-9]{1,6}s)?$
                        type: string
                      ignorePaths:
                        description: Files that no reviewer is given, as .gitignore patterns.
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 256
                        type: array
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
                          patterns.
                        items:
                          maxLength: 512
                          minLength: 1
                          type: string
                        maxItems: 256
                        type: array
                      tiers:
                        description: >-
                          Sorts pull requests by paths and size. A change is in the first tier that it
                          fits.
                        items:
                          description: One sort of pull request. A change is in it if it keeps every limit given.
                          properties:
                            autoMerge:
                              description: >-
                                Approves and merges a Pass that rests on no waiver, if its author has write
                                access.
                              type: boolean
                            maxFiles:
                              description: The most changed files.
                              format: int64
                              maximum: 4294967295
                              minimum: 0.0
                              nullable: true
                              type: integer
                            maxLines:
                              description: The most added and removed lines. A file that is not text exceeds it.
                              format: int64
                              maximum: 4294967295
                              minimum: 0.0
                              nullable: true
                              type: integer
                            name:
                              description: "Its name: lower-case letters, digits and hyphens."
                              maxLength: 56
                              minLength: 1
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            paths:
                              description: "Every changed file must match, under both names of a rename, as .gitignore patterns. Default: all."
                              items:
                                maxLength: 256
                                minLength: 1
                                type: string
                              maxItems: 64
                              type: array
                          required:
                          - name
                          type: object
                        maxItems: 16
                        type: array
                    type: object
                  include:
                    description: >-
                      Patterns of policy files at the base. Each adds its reviewers, scoped to its
                      folder.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  reviewers:
                    default:
                    - name: rules
                      rules: {}
                    description: >-
                      The reviewers. Without this key there is one, named rules, with the built-in
                      rules.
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
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
                x-kubernetes-validations:
                - fieldPath: .reviewers
                  message: each name in after must be a reviewer's
                  rule: "!has(self.reviewers) || has(self.include) || self.reviewers.all(r, !has(r.after) || r.after.all(a, self.reviewers.exists(other, other.name == a)))"
              policyRef:
                description: The name of a ReviewPolicy in this namespace.
                maxLength: 253
                minLength: 1
                nullable: true
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              pullRequest:
                description: >-
                  A pull request. The operator finds its commits and its policy, and sends the
                  verdict to the forge.
                nullable: true
                properties:
                  mergeGroup:
                    description: "Reviews this merge-queue group of the pull request instead: refs/heads/gh-readonly-queue/BASE/pr-NUMBER-COMMIT, or refs/merge-requests/NUMBER/train."
                    maxLength: 1024
                    minLength: 1
                    nullable: true
                    type: string
                  number:
                    description: The pull request's number.
                    format: int64
                    maximum: 4294967295
                    minimum: 1.0
                    type: integer
                  repositoryRef:
                    description: The name of a ReviewRepository in this namespace.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - number
                - repositoryRef
                type: object
              retry:
                description: Marks this run as a further round on an earlier run's head.
                nullable: true
                properties:
                  failed:
                    description: Also repeats the commands that failed, instead of reusing their outcomes.
                    type: boolean
                  of:
                    description: The earlier run's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - of
                type: object
              source:
                description: The repository and the two revisions to compare. Give this or `pullRequest`.
                nullable: true
                properties:
                  base:
                    description: The branch, tag or commit that the change is to be merged into.
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be a branch, tag or commit
                      rule: "!self.matches('^-|\\\\s')"
                  head:
                    description: The branch, tag or commit to review.
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be a branch, tag or commit
                      rule: "!self.matches('^-|\\\\s')"
                  url:
                    description: >-
                      The repository's http, https or ssh URL, with no password in it. Only an ssh
                      URL names a user.
                    maxLength: 2048
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http://, https:// or ssh:// URL, or USER@HOST:PATH
                      rule: self.matches('^(?i)((https?|ssh)://[^/\\s]+(/\\S*)?|[\\w.-]+@[\\w.-]+:\\S+)$')
                    - message: "must hold no user or password: use a credential Secret"
                      rule: "!self.matches('^(?i)(https?://|ssh://[^/]*:)[^/]*@')"
                  whole:
                    description: >-
                      Reviews every file of the head as if it were new. The base then only gives the
                      policy.
                    type: boolean
                required:
                - base
                - head
                - url
                type: object
              timeout:
                description: "How long the whole run may take, such as 45m. Default: 30m more than its reviewers' timeouts together."
                maxLength: 16
                minLength: 2
                nullable: true
                pattern: ^([0-9]{1,3}h)?([0-9]{1,4}m)?([0-9]{1,6}s)?$
                type: string
              title:
                description: The change's title.
                maxLength: 1024
                nullable: true
                type: string
              ttlSecondsAfterFinished:
                description: >-
                  Deletes the run this long after its verdict. Without it, only runs that
                  reviewrun itself made expire.
                format: int64
                maximum: 4294967295
                minimum: 0.0
                nullable: true
                type: integer
            type: object
            x-kubernetes-validations:
            - fieldPath: .change
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.change) ? has(oldSelf.change) && self.change == oldSelf.change : !has(oldSelf.change)"
            - fieldPath: .description
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.description) ? has(oldSelf.description) && self.description == oldSelf.description : !has(oldSelf.description)"
            - fieldPath: .policy
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.policy) ? has(oldSelf.policy) && self.policy == oldSelf.policy : !has(oldSelf.policy)"
            - fieldPath: .policyRef
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.policyRef) ? has(oldSelf.policyRef) && self.policyRef == oldSelf.policyRef : !has(oldSelf.policyRef)"
            - fieldPath: .pullRequest
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.pullRequest) ? has(oldSelf.pullRequest) && self.pullRequest == oldSelf.pullRequest : !has(oldSelf.pullRequest)"
            - fieldPath: .retry
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.retry) ? has(oldSelf.retry) && self.retry == oldSelf.retry : !has(oldSelf.retry)"
            - fieldPath: .source
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.source) ? has(oldSelf.source) && self.source == oldSelf.source : !has(oldSelf.source)"
            - fieldPath: .timeout
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.timeout) ? has(oldSelf.timeout) && self.timeout == oldSelf.timeout : !has(oldSelf.timeout)"
            - fieldPath: .title
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.title) ? has(oldSelf.title) && self.title == oldSelf.title : !has(oldSelf.title)"
            - fieldPath: .ttlSecondsAfterFinished
              message: "cannot be changed: create another ReviewRun"
              rule: "has(self.ttlSecondsAfterFinished) ? has(oldSelf.ttlSecondsAfterFinished) && self.ttlSecondsAfterFinished == oldSelf.ttlSecondsAfterFinished : !has(oldSelf.ttlSecondsAfterFinished)"
            - fieldPath: .cancel
              message: cannot be taken back
              rule: "!oldSelf.?cancel.orValue(false) || self.?cancel.orValue(false)"
            - fieldPath: .policyRef
              message: give policy or policyRef, not both
              rule: "!(has(self.policy) && has(self.policyRef))"
            - fieldPath: .source
              message: give exactly one of source and pullRequest
              rule: has(self.source) != has(self.pullRequest)
            - fieldPath: .policy
              message: a pullRequest run takes this from the forge and its ReviewRepository
              rule: "!(has(self.pullRequest) && has(self.policy))"
            - fieldPath: .policyRef
              message: a pullRequest run takes this from the forge and its ReviewRepository
              rule: "!(has(self.pullRequest) && has(self.policyRef))"
            - fieldPath: .change
              message: a pullRequest run takes this from the forge and its ReviewRepository
              rule: "!(has(self.pullRequest) && has(self.change))"
            - fieldPath: .title
              message: a pullRequest run takes this from the forge and its ReviewRepository
              rule: "!(has(self.pullRequest) && has(self.title))"
            - fieldPath: .description
              message: a pullRequest run takes this from the forge and its ReviewRepository
              rule: "!(has(self.pullRequest) && has(self.description))"
          status:
            default:
              observedGeneration: -1
            description: How far the run has come, and what it found.
            nullable: true
            properties:
              blocking:
                description: How many of them block.
                format: int64
                maximum: 4294967295
                minimum: 0.0
                nullable: true
                type: integer
              causes:
                description: Why the verdict is not Pass, weightiest first.
                items:
                  description: Why something did not pass or did not finish.
                  properties:
                    message:
                      description: The cause and the remedy, for people.
                      type: string
                    reason:
                      description: One word in CamelCase, for programs.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
              caveats:
                description: The waivers, excuses and approvals that the verdict rests on.
                items:
                  type: string
                type: array
              commits:
                description: The commits under review, fixed before any pod exists.
                nullable: true
                properties:
                  base:
                    description: The tip of the base branch, where the policy is read.
                    type: string
                  head:
                    description: The commit under review.
                    type: string
                  mergeBase:
                    description: The common ancestor that the head is compared with.
                    type: string
                required:
                - base
                - head
                - mergeBase
                type: object
              completedAt:
                description: When the verdict was given.
                format: date-time
                nullable: true
                type: string
              conditions:
                description: >-
                  Authorized, Isolated, one for each reviewer, Complete, Ready, Published,
                  CleanedUp, Reconciling and Stalled.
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
              cost:
                description: The model calls of this run, and their tokens.
                properties:
                  cachedTokens:
                    default: 0
                    description: How many of those the provider read from its cache.
                    format: int64
                    maximum: 4294967295
                    minimum: 0.0
                    type: integer
                  calls:
                    default: 0
                    description: Calls that a model answered.
                    format: int64
                    maximum: 4294967295
                    minimum: 0.0
                    type: integer
                  estimated:
                    description: >-
                      Whether a server gave no count for some call, which was then estimated from its
                      size.
                    type: boolean
                  inputTokens:
                    default: 0
                    description: Tokens sent, cached ones included.
                    format: int64
                    maximum: 4294967295
                    minimum: 0.0
                    type: integer
                  outputTokens:
                    default: 0
                    description: Tokens received.
                    format: int64
                    maximum: 4294967295
                    minimum: 0.0
                    type: integer
                type: object
              counts:
                description: All open findings, by severity.
                nullable: true
                properties:
                  critical:
                    default: 0
                    description: Critical findings.
                    format: int64
                    maximum: 4294967295
                    minimum: 0.0
                    type: integer
                  info:
                    default: 0
                    description: Findings that only inform.
                    format: int64
                    maximum: 4294967295
                    minimum: 0.0
                    type: integer
                  warning:
                    default: 0
                    description: Warnings.
                    format: int64
                    maximum: 4294967295
                    minimum: 0.0
                    type: integer
                type: object
              findings:
                description: The worst findings. The reports list more.
                items:
                  description: One thing that a reviewer found.
                  properties:
                    blocking:
                      default: false
                      description: Whether it holds the change. The gate decides this, not the reviewer.
                      type: boolean
                    closure:
                      description: Who closed it, and on what evidence.
                      nullable: true
                      properties:
                        by:
                          description: The reviewer or person that closed it.
                          type: string
                        evidence:
                          description: What the reviewer saw, or the person's reason.
                          type: string
                        round:
                          description: The round that closed it.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                      required:
                      - by
                      - evidence
                      - round
                      type: object
                    consequence:
                      description: What happens then.
                      nullable: true
                      type: string
                    context:
                      description: A digest of the neighboring lines, which tells like lines apart.
                      type: string
                    file:
                      description: The file to repair, from the repository's root.
                      nullable: true
                      type: string
                    fingerprint:
                      default: ""
                      description: A digest of the line or test that it is about.
                      type: string
                    id:
                      description: Names the finding across moved lines, rebases and renames. The gate assigns it.
                      type: string
                    ignored:
                      description: Set when a comment in the source asks to ignore it.
                      nullable: true
                      properties:
                        addedByChange:
                          description: Whether the change under review brought the comment.
                          type: boolean
                        reason:
                          description: The reason that the comment gives.
                          type: string
                      required:
                      - addedByChange
                      - reason
                      type: object
                    judgement:
                      description: "For a model's finding: what our code has established about it."
                      nullable: true
                      properties:
                        basis:
                          default: ""
                          description: A digest of the files in its reviewer's scope when it was last judged.
                          type: string
                        heard:
                          description: Digests of the disputes that its reviewer has heard.
                          items:
                            type: string
                          type: array
                        reason:
                          description: What confirmed it, or why it falls short.
                          type: string
                        ruling:
                          description: >-
                            Confirmed (only such a finding can block), Advice, Unverified (its checks did
                            not finish) or Refuted.
                          enum:
                          - Confirmed
                          - Advice
                          - Unverified
                          - Refuted
                          type: string
                        test:
                          description: A test that fails on the head, replayed by our code.
                          nullable: true
                          properties:
                            command:
                              description: The script that fails while the fault stands.
                              type: string
                            content:
                              description: Its content.
                              type: string
                            patch:
                              default: ""
                              description: The file as a patch for `git apply`.
                              type: string
                            path:
                              description: The file's path, from the repository's root.
                              type: string
                          required:
                          - command
                          - content
                          - path
                          type: object
                      required:
                      - reason
                      - ruling
                      type: object
                    line:
                      description: The line at the head, counted from 1.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      nullable: true
                      type: integer
                    message:
                      description: What is wrong.
                      type: string
                    needsHuman:
                      description: >-
                        Set when the change may be right all the same. If it blocks, a person's
                        approval of the head settles it.
                      type: boolean
                    proof:
                      description: Evidence, such as a failed test's output.
                      nullable: true
                      type: string
                    quote:
                      description: That line, with secrets masked.
                      nullable: true
                      type: string
                    reopenedIn:
                      description: The round in which it came back after a repair.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      nullable: true
                      type: integer
                    replacement:
                      description: >-
                        Code that takes the line's place. On a pull request it can be applied with a
                        click.
                      nullable: true
                      type: string
                    reviewer:
                      default: ""
                      description: The reviewer that raised it.
                      type: string
                    rule:
                      description: The rule, check or test.
                      type: string
                    scope:
                      default: Change
                      description: Whether it is about a line, a file or the whole change.
                      enum:
                      - Line
                      - File
                      - Change
                      type: string
                    severity:
                      description: critical, warning or info.
                      enum:
                      - critical
                      - warning
                      - info
                      type: string
                    state:
                      default: Open
                      description: Open, Fixed, Refuted, Deferred or Waived.
                      enum:
                      - Open
                      - Fixed
                      - Refuted
                      - Deferred
                      - Waived
                      type: string
                    suggestion:
                      description: How to repair it.
                      nullable: true
                      type: string
                    tests:
                      description: "For a difference between base and head: the tests that pin either side's result."
                      nullable: true
                      properties:
                        accept:
                          description: Pins the head's result. It passed on the head and failed on the base.
                          nullable: true
                          properties:
                            command:
                              description: The script that fails while the fault stands.
                              type: string
                            content:
                              description: Its content.
                              type: string
                            patch:
                              default: ""
                              description: The file as a patch for `git apply`.
                              type: string
                            path:
                              description: The file's path, from the repository's root.
                              type: string
                          required:
                          - command
                          - content
                          - path
                          type: object
                        keep:
                          description: Pins the base's result. It passed on the base and failed on the head.
                          properties:
                            command:
                              description: The script that fails while the fault stands.
                              type: string
                            content:
                              description: Its content.
                              type: string
                            patch:
                              default: ""
                              description: The file as a patch for `git apply`.
                              type: string
                            path:
                              description: The file's path, from the repository's root.
                              type: string
                          required:
                          - command
                          - content
                          - path
                          type: object
                      required:
                      - keep
                      type: object
                    trigger:
                      description: The input or situation that shows the fault.
                      nullable: true
                      type: string
                  required:
                  - message
                  - rule
                  - severity
                  type: object
                type: array
              findingsOmitted:
                description: How many open findings that list leaves out.
                format: int64
                maximum: 4294967295
                minimum: 0.0
                nullable: true
                type: integer
              followedBy:
                description: The run that was started because the waivers changed.
                nullable: true
                type: string
              observedGeneration:
                default: -1
                description: The generation that the operator last saw, or -1 before it has seen the run.
                format: int64
                type: integer
              policy:
                description: The whole resolved policy, fixed before any pod exists.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              policySource:
                description: Where that policy came from.
                nullable: true
                type: string
              progress:
                description: Settled reviewers over all reviewers, such as 2/3.
                nullable: true
                type: string
              pullRequest:
                description: The pull request as the operator found it.
                nullable: true
                properties:
                  autoMerge:
                    description: Whether the tier and the verdict allow a merge with no person.
                    type: boolean
                  base:
                    default: ""
                    description: The base branch.
                    type: string
                  carried:
                    description: For a merge-queue group, the decisions on the pull requests that it contains.
                    items:
                      description: "A person's decision: set a finding aside, excuse a reviewer on one head, or approve one head."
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
                      required:
                      - by
                      - reason
                      type: object
                    type: array
                  checks:
                    description: Where each of gate.requireChecks stands on the head.
                    items:
                      description: Another system's check on the head.
                      properties:
                        name:
                          description: Its name.
                          type: string
                        state:
                          description: Absent, Pending, Passed, Failed or NotRun.
                          enum:
                          - Absent
                          - Passed
                          - NotRun
                          - Pending
                          - Failed
                          type: string
                      required:
                      - name
                      - state
                      type: object
                    type: array
                  description:
                    description: The start of its description.
                    nullable: true
                    type: string
                  forge:
                    description: The kind of server. Absent for GitHub.
                    enum:
                    - GitHub
                    - Gitea
                    - GitLab
                    type: string
                  head:
                    default: ""
                    description: The head commit.
                    type: string
                  heldByChecks:
                    description: >-
                      Whether one of them kept the verdict from Pass. A further round starts once all
                      have passed.
                    type: boolean
                  mode:
                    default: Enforce
                    description: "The binding's mode: Enforce or Observe."
                    enum:
                    - Enforce
                    - Observe
                    type: string
                  policyRef:
                    description: The binding's ReviewPolicy.
                    nullable: true
                    type: string
                  tier:
                    description: The change's tier.
                    nullable: true
                    type: string
                  title:
                    description: The pull request's title.
                    nullable: true
                    type: string
                  url:
                    default: ""
                    description: The repository's URL.
                    type: string
                  usesRegistries:
                    description: >-
                      Whether its scripts may read private registries. A fork's may only if the
                      binding says so.
                    type: boolean
                type: object
              record:
                description: The change's ReviewRecord.
                nullable: true
                type: string
              reviewers:
                description: A row for each reviewer.
                items:
                  description: One reviewer's part in the run.
                  properties:
                    cost:
                      description: Its model calls in this round, and their tokens.
                      properties:
                        cachedTokens:
                          default: 0
                          description: How many of those the provider read from its cache.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                        calls:
                          default: 0
                          description: Calls that a model answered.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                        estimated:
                          description: >-
                            Whether a server gave no count for some call, which was then estimated from its
                            size.
                          type: boolean
                        inputTokens:
                          default: 0
                          description: Tokens sent, cached ones included.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                        outputTokens:
                          default: 0
                          description: Tokens received.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                      type: object
                    counts:
                      description: Its open findings.
                      properties:
                        critical:
                          default: 0
                          description: Critical findings.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                        info:
                          default: 0
                          description: Findings that only inform.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                        warning:
                          default: 0
                          description: Warnings.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                      type: object
                    durationMs:
                      default: 0
                      description: How long it worked in this round, in milliseconds.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    failure:
                      description: Why it will never report.
                      nullable: true
                      properties:
                        message:
                          description: The cause and the remedy, for people.
                          type: string
                        reason:
                          description: One word in CamelCase, for programs.
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    files:
                      default: 0
                      description: The number of changed files in its scope.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    image:
                      description: Its workspace's image.
                      nullable: true
                      type: string
                    inputs:
                      description: >-
                        A digest of all that its outcome depends on. A complete outcome with the same
                        inputs is reused.
                      type: string
                    message:
                      default: ""
                      description: Its findings summed up, or why it has none to give.
                      type: string
                    name:
                      description: The reviewer's name in the policy.
                      type: string
                    outcome:
                      description: Waiting, Running, Complete, Partial, Failed, Skipped, Held or Excused.
                      enum:
                      - Waiting
                      - Running
                      - Complete
                      - Partial
                      - Failed
                      - Skipped
                      - Held
                      - Excused
                      type: string
                    passed:
                      default: false
                      description: Whether it leaves the change free to merge.
                      type: boolean
                    podUid:
                      description: The UID of the present attempt's pod. The gateway serves no other.
                      nullable: true
                      type: string
                    reason:
                      default: ""
                      description: Its result in one CamelCase word.
                      type: string
                    report:
                      description: The ReviewReport that holds its outcome.
                      nullable: true
                      type: string
                    retried:
                      description: >-
                        Why each earlier attempt was given up. The present attempt's number is one more
                        than their number.
                      items:
                        type: string
                      type: array
                    reused:
                      description: Whether the outcome of an earlier round with the same inputs was reused.
                      type: boolean
                  required:
                  - inputs
                  - name
                  - outcome
                  type: object
                type: array
              round:
                description: The round's number in the change's ledger.
                format: int64
                maximum: 4294967295
                minimum: 0.0
                nullable: true
                type: integer
              sandbox:
                description: The namespace that holds, or held, the reviewers' pods.
                nullable: true
                type: string
              terms:
                description: >-
                  The base and the policy that the run chose. It closes no finding that was
                  raised under another choice.
                properties:
                  base:
                    description: The base, unless it is the target branch.
                    nullable: true
                    type: string
                  policy:
                    description: The policy's name, unless it is the one committed at the base.
                    nullable: true
                    type: string
                type: object
              uncovered:
                description: Changed files that no reviewer covered. At most 20 are listed.
                items:
                  type: string
                type: array
              verdict:
                description: Pass, MustFix, NeedsHuman, Inconclusive or Cancelled. Once set it never changes.
                enum:
                - Pass
                - NeedsHuman
                - Inconclusive
                - MustFix
                - Cancelled
                - null
                nullable: true
                type: string
              waivers:
                description: >-
                  A digest of the waivers that held at the verdict. When they change, a further
                  round starts.
                nullable: true
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .verdict
              message: never changes
              rule: "!has(oldSelf.verdict) || has(self.verdict) && self.verdict == oldSelf.verdict"
        required:
        - spec
        title: ReviewRun
        type: object
    served: true
    storage: true
    subresources:
      status: {}
