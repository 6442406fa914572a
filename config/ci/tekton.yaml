# Run it with serviceAccountName: review.
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: review}
spec:
  params:
    - {name: url, type: string}
    - {name: base, type: string, default: main}
    - {name: head, type: string}
  steps:
    - name: submit
      image: registry.example/reviewrun:0.3.0
      command: [reviewrun]
      args: [submit, --url=$(params.url), --base=$(params.base), --head=$(params.head)]
