# shellcheck shell=bash
# The git and file server that tests use in place of the internet.

FIXTURES_CA=$STATE/fixtures/ca.crt

make_fixtures_certificate() {
  mkdir "$STATE/fixtures"
  make_ca "${FIXTURES_CA%.crt}" fixtures-ca
  make_certificate "$STATE/fixtures/server" "${FIXTURES_CA%.crt}" /CN=fixtures \
    IP:10.96.0.50,DNS:git.example,DNS:packages.example,DNS:other.example,DNS:github.example,DNS:models.example
}

deploy_fixtures() {
  load_images fixtures
  in_cluster kubectl apply -f "$E2E/fixtures/server/namespace.yaml" >/dev/null
  in_cluster kubectl -n fixtures create secret tls server --dry-run=client -o json \
    --cert "$STATE/fixtures/server.crt" --key "$STATE/fixtures/server.key" |
    in_cluster kubectl apply -f - -f "$E2E/fixtures/server/server.yaml" >/dev/null
  quietly in_cluster kubectl -n fixtures wait --for=condition=Ready pod/server --timeout=120s
  # The Service's rules lag the pod's readiness.
  wait_for in_cluster kubectl -n fixtures exec server -- timeout 2 bash -c ': </dev/tcp/10.96.0.50/80'
}
