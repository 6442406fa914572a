SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.PHONY: demo test lint unit shipping macos small-model image cgroup-v2 e2e bench generate gitlab-description tools

TOOL := e2e/cluster tool
MANIFESTS := $(TOOL) helm template reviewrun charts/reviewrun -n reviewrun-system --kube-version 1.30.0 --no-hooks
SCRIPTS = $(shell git grep -lE '^(.!.*bash|. shellcheck shell=)' -- ':!*.md' ':!*.rs')
CLUSTER_SUITES := IMAGES="busybox node python rust postgres claude" e2e/with-operator

demo: tools
	@tests/install-gitea target/tmp/gitea
	@IMAGES=node e2e/with-operator bash -c "e2e/demo && e2e/demo-gitea"

# Without a cluster the rest still counts on a laptop, but not in CI.
test: lint unit shipping
	@if e2e/cluster check; then $(MAKE) e2e; else echo "The end-to-end tests did NOT run."; [[ -z $${CI:-} ]]; fi

tools:
	@command -v cargo >/dev/null || { echo "Rust 1.95 or later is missing: see https://rustup.rs" >&2; exit 1; }
	@e2e/cluster install

lint: tools
	cargo fmt --check
	tests/lint-drivers target/tmp/linters
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --test e2e -- -D warnings
	$(TOOL) shellcheck -x $(SCRIPTS)
	$(TOOL) tests/samples/check
	e2e/github/stand-in lint
	$(TOOL) helm lint --quiet --strict --kube-version 1.30.0 charts/reviewrun
	@$(MANIFESTS) | diff -q - config/install.yaml || { echo "config/install.yaml is stale: run make generate" >&2; exit 1; }

unit: tools
	$(TOOL) cargo test --locked --no-fail-fast -- --test-threads=4
	$(TOOL) tests/walk-through laptop

shipping: tools
	tests/install-check

macos:
	tests/check-macos

small-model: tools
	cargo build --locked --bin reviewrun
	tests/small-model/check $(ONLY)

image: tools
	e2e/dockerfile build
	IMAGES=busybox e2e/with-operator e2e/dockerfile install

cgroup-v2: tools
	e2e/guest/cgroup-v2

# ONLY names a suite in e2e/suites, or one test as suite::name.
e2e: tools
	@command -v chromium >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null; }
	cargo test --locked --test e2e --no-run
	tests/install-gitea target/tmp/gitea
	e2e/github/stand-in install
	$(CLUSTER_SUITES) cargo test --offline --test e2e -- --test-threads=32 $(if $(findstring ::,$(ONLY)),$(ONLY),$(ONLY:%=%::))

# GITLAB_OPENAPI is the path of GitLab's OpenAPI 3 description, which no package holds.
gitlab-description: tools
	e2e/gitlab/stand-in check "$(GITLAB_OPENAPI)" bash -ec '$(TOOL) cargo test --locked --test cli gitlab::; $(MAKE) e2e ONLY=gitlab'

# ONLY names one file in benches.
bench: tools
	@failed=; for name in $(or $(ONLY),$(basename $(notdir $(wildcard benches/*.rs)))); do \
	  if [[ $$name == cluster* ]]; then \
	    cargo bench --locked --bench $$name --no-run; \
	    [[ $$name != cluster_install ]] || { mkdir -p target/tmp/install; benches/install/set-up target/tmp/install; }; \
	    e2e/github/stand-in install; \
	    PROFILE=release IMAGES="busybox node" e2e/with-operator cargo bench --offline --bench $$name || failed=1; \
	  else cargo bench --locked --bench $$name || failed=1; fi; \
	done; [[ -z $$failed ]]

generate: tools
	GENERATE=1 cargo test --locked --lib current
	cargo run --locked --quiet -- schema >schema/policy.json
	$(MANIFESTS) >config/install.yaml
