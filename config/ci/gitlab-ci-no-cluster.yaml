# Reviews on the runner itself. The job needs reviewrun, the project's tools, and a bubblewrap that may make namespaces.
review:
  variables:
    GIT_DEPTH: 0
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - reviewrun review
  artifacts:
    when: always
    expose_as: review
    paths: [.reviewrun-reports/summary.md]
    reports: {codequality: .reviewrun-reports/code-quality.json}
