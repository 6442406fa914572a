# The image holds claude and the project's toolchain.
reviewers:
  - name: claude
    timeout: 20m
    command:
      model: {api: anthropic, name: MODEL}
      run: >-
        claude -p --model "$REVIEWRUN_MODEL" --output-format json --max-turns 40
        --json-schema "$(cat "$REVIEWRUN_SCHEMA")"
        --setting-sources '' --strict-mcp-config --tools Read,Grep,Glob <"$REVIEWRUN_PROMPT"
    workspace:
      image: registry.example/review-agents:1
      env: {CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"}
