# Save as .reviewrun.yaml, with your models' names.
reviewers:
  - name: rules
    rules: {}
  - name: bugs
    after: [rules]
    timeout: 20m
    agent:
      role: general
      model: {api: anthropic, name: MODEL}
      scoreModel: {api: openai, name: SMALL-MODEL, url: "http://llm.acme.example:8000/v1", contextTokens: 32000}
      verifyModel: {api: openai, name: OTHER-MODEL}
      maxTokens: 1000000
    workspace: {image: "node:22", setup: npm ci, setupHosts: [npm.acme.example]}
  - name: description
    required: false
    agent: {role: description, model: {api: anthropic, name: MODEL}}
