# The Job succeeds only on a Pass. Its log holds the findings.
apiVersion: batch/v1
kind: Job
metadata: {name: review}
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: review
      restartPolicy: Never
      containers:
        - name: submit
          image: registry.example/reviewrun:0.3.0
          args: [submit, --url=https://git.example/acme/shop, --base=main, --head=topic]
