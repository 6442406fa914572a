# Besides reviewrun-submit, the account needs the executor role that every Argo workflow does.
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: review}
spec:
  serviceAccountName: review
  entrypoint: submit
  arguments:
    parameters:
      - name: url
      - {name: base, value: main}
      - name: head
  templates:
    - name: submit
      container:
        image: registry.example/reviewrun:0.3.0
        command: [reviewrun]
        args:
          - submit
          - --url={{workflow.parameters.url}}
          - --base={{workflow.parameters.base}}
          - --head={{workflow.parameters.head}}
