# For a runner on the Kubernetes executor whose jobs run as the account `review`.
review:
  image: {name: "registry.example/reviewrun:0.3.0", entrypoint: [""]}
  variables: {GIT_STRATEGY: none}
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - >-
      reviewrun submit --url="$CI_MERGE_REQUEST_PROJECT_URL" --base="$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
      --head="$CI_COMMIT_SHA" --change="merge-request-$CI_MERGE_REQUEST_IID"
