# For a self-hosted runner in the cluster that has reviewrun and runs as the account `review`.
name: review
on: pull_request
permissions: {}
jobs:
  review:
    runs-on: self-hosted
    steps:
      - run: reviewrun submit --url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --base="$GITHUB_BASE_REF" --head="$HEAD" --change="$CHANGE"
        env:
          HEAD: ${{ github.event.pull_request.head.sha }}
          CHANGE: pull-request-${{ github.event.number }}
