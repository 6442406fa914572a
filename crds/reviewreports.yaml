# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reviewreports.reviewrun.dev
spec:
  group: reviewrun.dev
  names:
    categories:
    - reviews
    kind: ReviewReport
    plural: reviewreports
    singular: reviewreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.run
      name: Run
      type: string
    - jsonPath: .spec.reviewer
      name: Reviewer
      type: string
    - jsonPath: .spec.completion
      name: Outcome
      type: string
    - jsonPath: .spec.findings[0].severity
      name: Worst
      type: string
    - jsonPath: .spec.cause.reason
      name: Cause
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          One reviewer's outcome, findings and last output. Only the gateway creates it;
          its run owns it.
        properties:
          spec:
            description: One reviewer's outcome. It cannot be changed.
            properties:
              artifacts:
                description: The names of its full log and its artifacts in the store. At most 50 are listed.
                items:
                  type: string
                type: array
              cause:
                description: Why it is not complete.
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
              closed:
                description: >-
                  A model's earlier findings that it now calls fixed or refuted. Its silence
                  closes none.
                items:
                  description: A reviewer's word that one of its earlier findings no longer stands.
                  properties:
                    evidence:
                      description: What the reviewer saw.
                      type: string
                    id:
                      description: The finding's id.
                      type: string
                    state:
                      description: Fixed or Refuted.
                      enum:
                      - Open
                      - Fixed
                      - Refuted
                      - Deferred
                      - Waived
                      type: string
                  required:
                  - evidence
                  - id
                  - state
                  type: object
                type: array
              completion:
                description: Complete, Partial (some files were left out) or Failed.
                enum:
                - Complete
                - Partial
                - Failed
                type: string
              cost:
                description: Its model calls and their tokens.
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
              dropped:
                description: What a model raised and a later stage dropped, and why. At most 50 are listed.
                items:
                  description: Something that a model raised and a later stage let go.
                  properties:
                    finding:
                      description: Where the model placed it, and what it said.
                      type: string
                    reason:
                      description: Why it was dropped.
                      type: string
                    stage:
                      description: merge, score or verify.
                      type: string
                  required:
                  - finding
                  - reason
                  - stage
                  type: object
                type: array
              durationMs:
                default: 0
                description: How long the reviewer worked, in milliseconds.
                format: int64
                maximum: 4294967295
                minimum: 0.0
                type: integer
              findings:
                default: []
                description: What it found, worst first.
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
              isolated:
                description: >-
                  Whether its pod observed that its NetworkPolicy is enforced. Absent if it did
                  not look.
                nullable: true
                type: boolean
              notes:
                description: Anything else worth knowing, such as a host that setup was refused.
                items:
                  type: string
                type: array
              omitted:
                description: Findings left out of the list to keep it small. The gate counts them.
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
              output:
                description: The end of the command's output, with secrets masked.
                nullable: true
                type: string
              reviewer:
                description: The reviewer's name.
                type: string
              rules:
                description: Which rules ran on how many files, and how often each fired.
                items:
                  description: What one rule did.
                  properties:
                    files:
                      description: The number of files that it ran on.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    fired:
                      description: The number of findings that it raised.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    rule:
                      description: The rule's id.
                      type: string
                  required:
                  - files
                  - fired
                  - rule
                  type: object
                type: array
              run:
                description: The ReviewRun's name.
                type: string
              skipped:
                description: Files in its scope that it did not read, and why. At most 50 are listed.
                items:
                  description: A file that a reviewer did not read.
                  properties:
                    file:
                      description: The file's path.
                      type: string
                    reason:
                      description: Why it was not read.
                      type: string
                  required:
                  - file
                  - reason
                  type: object
                type: array
            required:
            - completion
            - reviewer
            - run
            type: object
            x-kubernetes-validations:
            - message: "cannot be changed: create another"
              rule: self == oldSelf
        required:
        - spec
        title: ReviewReport
        type: object
    served: true
    storage: true
