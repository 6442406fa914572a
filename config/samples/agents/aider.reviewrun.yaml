# Untried. The image holds aider and the project's toolchain.
reviewers:
  - name: aider
    timeout: 20m
    command:
      model: {api: openai, name: MODEL}
      run: >-
        aider --model "openai/$REVIEWRUN_MODEL" --openai-api-base "$OPENAI_BASE_URL" --message-file "$REVIEWRUN_PROMPT"
        --chat-mode ask --dry-run --no-auto-commits --no-pretty --no-check-update --no-show-model-warnings
    workspace: {image: "registry.example/review-agents:1"}
