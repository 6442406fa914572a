# shellcheck shell=bash
# shellcheck disable=SC2034 # the other files read these variables
# Where things live, and helpers that every other file uses.

REPO=$(dirname "$E2E")
TOOLS=${E2E_TOOLS:-/var/tmp/one-node-tools}
CACHE=${E2E_CACHE:-/var/tmp/reviewrun-e2e-cache}
STATE=${E2E_STATE:-/var/tmp/reviewrun-e2e}
AUDIT_LOG=$STATE/audit/audit.log
SERVICE_CIDR=10.96.0.0/16
export PATH=$TOOLS/bin:$PATH:/usr/sbin:/sbin KUBECONFIG=$STATE/kubeconfig
# Keeps kubectl's cache out of ~/.kube.
export KUBECACHEDIR=$STATE/kubectl-cache

die() {
  echo "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

wait_for() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "Gave up waiting for: $* (logs are in $STATE/log)."
    sleep 0.1
  done
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "$output"$'\n'"Failed: $*"
}

digest_of() { openssl dgst -sha256 -r "$@" | cut -d' ' -f1; }

# make_ca PREFIX NAME writes PREFIX.crt and PREFIX.key.
make_ca() {
  quietly openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj "/CN=$2" \
    -addext keyUsage=critical,keyCertSign -keyout "$1.key" -out "$1.crt"
}

# make_certificate PREFIX CA_PREFIX SUBJECT ALT_NAMES
make_certificate() {
  quietly openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj "$3" -CA "$2.crt" -CAkey "$2.key" \
    -addext "subjectAltName=$4" -addext basicConstraints=CA:FALSE -keyout "$1.key" -out "$1.crt"
}

conda_create() {
  have micromamba || die "micromamba is missing: install it and put it on PATH."
  quietly micromamba create --yes --override-channels --channel conda-forge --prefix "$@"
}
