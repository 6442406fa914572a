name: reviewrun
description: Reviews the change in sandboxes, and fails unless the verdict is Pass. Check out with fetch-depth 0 first.
inputs:
  token:
    description: For the pull request's summary and commands. It needs pull-requests write. It reaches no sandbox.
    default: ${{ github.token }}
  authors-may-decide:
    description: With true, authors who can write may waive and approve their own change.
    default: "false"
runs:
  using: composite
  steps:
    - name: Install reviewrun and bubblewrap
      shell: bash
      env:
        # The job's own token may be for another server.
        RELEASES: https://github.com/${{ github.action_repository }}/releases
      run: |
        version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
        mkdir -p "$RUNNER_TEMP/reviewrun"
        curl --fail --silent --show-error --location "$RELEASES/download/v$version/reviewrun-v$version-linux-$(uname -m).tar.gz" |
          tar -xz -C "$RUNNER_TEMP/reviewrun"
        if ! command -v bwrap >/dev/null; then
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
        fi
        # Ubuntu 24.04's AppArmor stops bubblewrap's user namespaces. Only a runner that is thrown away is changed.
        if [[ $RUNNER_ENVIRONMENT == github-hosted ]]; then
          sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
        fi
    - uses: actions/cache/restore@v4
      id: restored
      with:
        path: ~/.cache/reviewrun
        key: reviewrun-${{ runner.arch }}-
        restore-keys: reviewrun-${{ runner.arch }}-
    - name: Review
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        AUTHORS_MAY_DECIDE: ${{ inputs.authors-may-decide }}
      run: |
        options=()
        [[ -z $NUMBER ]] || options+=(--pr "$NUMBER")
        [[ -z $NUMBER || $AUTHORS_MAY_DECIDE != true ]] || options+=(--authors-may-decide)
        XDG_CACHE_HOME=~/.cache "$RUNNER_TEMP/reviewrun/reviewrun" review "${options[@]}"
    - name: Name the cache by its entries
      id: cache
      if: ${{ !cancelled() }}
      shell: bash
      run: |
        mkdir -p ~/.cache/reviewrun
        entries=$(find ~/.cache/reviewrun -maxdepth 2 -type d | sort | sha256sum | cut -c-32)
        echo "key=reviewrun-$RUNNER_ARCH-$entries" >>"$GITHUB_OUTPUT"
    - uses: actions/cache/save@v4
      if: ${{ !cancelled() && steps.cache.outputs.key != steps.restored.outputs.cache-matched-key }}
      with:
        path: ~/.cache/reviewrun
        key: ${{ steps.cache.outputs.key }}
