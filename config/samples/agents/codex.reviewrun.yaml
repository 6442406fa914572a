# The image holds codex and the project's toolchain. The server must speak /v1/responses too.
reviewers:
  - name: codex
    timeout: 20m
    command:
      model: {api: openai, name: MODEL}
      # The workspace is the sandbox: codex's own may not start in a restricted pod.
      run: >-
        CODEX_API_KEY="$OPENAI_API_KEY" codex exec --model "$REVIEWRUN_MODEL"
        --config "openai_base_url=\"$OPENAI_BASE_URL\"" --sandbox danger-full-access --skip-git-repo-check
        --output-last-message findings.json - <"$REVIEWRUN_PROMPT"
      report: {format: findings, path: findings.json}
    workspace: {image: "registry.example/review-agents:1"}
