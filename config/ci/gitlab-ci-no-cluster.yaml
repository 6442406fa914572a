# Reviews on the runner itself. The job needs reviewrun, the project's tools, and a bubblewrap that may make namespaces.
review:
  variables:
    GIT_DEPTH: 0
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # With an access token in GITLAB_TOKEN, it keeps a summary in the merge request and honors the waivers there.
    - if [ -n "$GITLAB_TOKEN" ]; then number=$CI_MERGE_REQUEST_IID; fi
    - reviewrun review ${number:+--pr "$number"}
  artifacts:
    when: always
    expose_as: review
    paths: [.reviewrun-reports/summary.md]
    reports: {codequality: .reviewrun-reports/code-quality.json}
