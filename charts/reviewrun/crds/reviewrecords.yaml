# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reviewrecords.reviewrun.dev
spec:
  group: reviewrun.dev
  names:
    categories:
    - reviews
    kind: ReviewRecord
    plural: reviewrecords
    singular: reviewrecord
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.change
      name: Change
      type: string
    - jsonPath: .spec.current.verdict
      name: Verdict
      type: string
    - jsonPath: .spec.current.name
      name: Run
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          One change's rounds and findings. Only the controller writes it, and it
          outlives the runs.
        properties:
          spec:
            description: One change's ledger. It is in `spec` so that a backup restores it.
            properties:
              change:
                description: The change's name.
                type: string
              current:
                description: The one run that may update this record.
                properties:
                  head:
                    description: The commit that it reviews.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  since:
                    description: >-
                      When the first run of this head was created. A retry keeps it, so it never
                      outranks a later push.
                    format: date-time
                    type: string
                  uid:
                    description: Its UID.
                    type: string
                  verdict:
                    description: Its verdict, once its round is in the ledger.
                    enum:
                    - Pass
                    - NeedsHuman
                    - Inconclusive
                    - MustFix
                    - Cancelled
                    - null
                    nullable: true
                    type: string
                required:
                - head
                - name
                - since
                - uid
                type: object
              findings:
                default: []
                description: Every finding so far, worst first.
                items:
                  description: A finding and its history.
                  properties:
                    blocker:
                      description: Whether it blocks whenever it is open.
                      type: boolean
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
                    content:
                      description: >-
                        Names its file's content when it was last reported. Absent if the change did
                        not touch that file.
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
                    origin:
                      description: Its file's name at the merge base, if that differs.
                      nullable: true
                      type: string
                    proof:
                      description: Evidence, such as a failed test's output.
                      nullable: true
                      type: string
                    quote:
                      description: That line, with secrets masked.
                      nullable: true
                      type: string
                    raisedIn:
                      description: The round that first raised it.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    raisedUnder:
                      description: >-
                        The base and the policy that raised it, where they were chosen. No other choice
                        can close it.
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
                    seenIn:
                      description: The last round that reported it, of those that could have closed it.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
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
                  - blocker
                  - message
                  - raisedIn
                  - rule
                  - seenIn
                  - severity
                  type: object
                type: array
              policies:
                default: []
                description: The resolved policies that those rounds used.
                items:
                  description: A resolved policy.
                  properties:
                    digest:
                      description: The name by which rounds refer to it.
                      type: string
                    policy:
                      description: The policy, with its includes resolved.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - digest
                  - policy
                  type: object
                type: array
              pullRequest:
                description: The pull request, if the change is one.
                nullable: true
                properties:
                  approvers:
                    description: Who approved the current run's head with `/reviewrun approve`.
                    items:
                      type: string
                    type: array
                  closedAt:
                    description: When it was seen closed, merged or moved to another base.
                    format: date-time
                    nullable: true
                    type: string
                  lastComment:
                    default: 0
                    description: The id of the last comment whose command has been dealt with.
                    format: int64
                    type: integer
                  lastEvent:
                    description: >-
                      The id of the last reopening or retargeting that has had its run, or 0. Absent
                      while a run is due.
                    format: int64
                    nullable: true
                    type: integer
                  merge:
                    description: Its merge, which ends the ledger.
                    nullable: true
                    properties:
                      at:
                        description: When.
                        format: date-time
                        type: string
                      by:
                        description: Who merged it.
                        type: string
                      commit:
                        description: The commit that it put on the base.
                        type: string
                      verdict:
                        description: The verdict on its head at that moment. Absent if there was none.
                        enum:
                        - Pass
                        - NeedsHuman
                        - Inconclusive
                        - MustFix
                        - Cancelled
                        - null
                        nullable: true
                        type: string
                    required:
                    - at
                    - by
                    - commit
                    type: object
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
                  queuedHead:
                    description: The head that its tier has added to a merge queue. No head is added twice.
                    nullable: true
                    type: string
                  repositoryRef:
                    description: The name of a ReviewRepository in this namespace.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  seenHead:
                    description: Its head, and what had been said before that head was seen.
                    nullable: true
                    properties:
                      commit:
                        description: The commit.
                        type: string
                      lastComment:
                        description: The id of the newest comment at that moment, or 0.
                        format: int64
                        type: integer
                      lastReview:
                        description: The id of the newest review at that moment, or 0.
                        format: int64
                        type: integer
                      released:
                        description: Whether a maintainer has let this head of a fork run.
                        type: boolean
                    required:
                    - commit
                    - lastComment
                    - lastReview
                    type: object
                required:
                - number
                - repositoryRef
                type: object
              read:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: "By reviewer: digests of the files that a model has reviewed to the end, and need not read again."
                type: object
              rounds:
                default: []
                description: The rounds, oldest first. The oldest are dropped when there is no room.
                items:
                  description: One finished round.
                  properties:
                    asked:
                      description: >-
                        The base and the policy that its `source` run named. `reviewrun verify` counts
                        no such round without them.
                      nullable: true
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
                    at:
                      description: When it ended.
                      format: date-time
                      type: string
                    blocking:
                      default: 0
                      description: The number of blockers that were open at its end.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    causes:
                      description: Why that is not Pass.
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
                      description: The commits that it compared.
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
                    files:
                      description: The number of changed files.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    head:
                      description: "What an approval of this round must name: the head commit and, on a laptop, a digest of uncommitted edits."
                      type: string
                    number:
                      description: Its number, from 1.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    policy:
                      description: The digest of its policy in `policies`.
                      type: string
                    reviewers:
                      description: Each reviewer's outcome, image and time.
                      items:
                        description: One reviewer's part in a round.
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
                          reason:
                            default: ""
                            description: Its result in one CamelCase word.
                            type: string
                          reused:
                            description: Whether the outcome of an earlier round with the same inputs was reused.
                            type: boolean
                        required:
                        - name
                        - outcome
                        type: object
                      type: array
                    run:
                      description: The run that made it.
                      type: string
                    size:
                      description: The change's size in lines, where it could be measured.
                      nullable: true
                      properties:
                        added:
                          description: The lines that it adds.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                        removed:
                          description: The lines that it removes.
                          format: int64
                          maximum: 4294967295
                          minimum: 0.0
                          type: integer
                      required:
                      - added
                      - removed
                      type: object
                    uncovered:
                      description: Changed files that no reviewer covered. At most 20 are listed.
                      items:
                        type: string
                      type: array
                    verdict:
                      description: Its verdict.
                      enum:
                      - Pass
                      - NeedsHuman
                      - Inconclusive
                      - MustFix
                      - Cancelled
                      type: string
                  required:
                  - at
                  - commits
                  - files
                  - head
                  - number
                  - policy
                  - reviewers
                  - run
                  - verdict
                  type: object
                type: array
              unlisted:
                default: []
                description: Open blockers that no list had room for. They hold the change all the same.
                items:
                  description: Open blockers of one reviewer that no list had room for.
                  properties:
                    blockers:
                      description: How many there are.
                      format: int64
                      maximum: 4294967295
                      minimum: 0.0
                      type: integer
                    raisedUnder:
                      description: The base and the policy that raised them, where they were chosen.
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
                    reviewer:
                      description: The reviewer that raised them.
                      type: string
                  required:
                  - blockers
                  - reviewer
                  type: object
                type: array
              url:
                description: The repository's URL.
                type: string
            required:
            - change
            - current
            - url
            type: object
        required:
        - spec
        title: ReviewRecord
        type: object
    served: true
    storage: true
