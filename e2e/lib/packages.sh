# shellcheck shell=bash
# Static npm, PyPI and cargo registries on the fixture server, for the projects in fixtures/projects.

PACKAGE=fixture-sum
PACKAGE_VERSION=1.0.0
PROJECTS=$E2E/fixtures/projects

publish_packages() (
  in_cluster kubectl -n fixtures get pod server >/dev/null 2>&1 || deploy_fixtures
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  write_npm_registry "$work/files/npm"
  write_pypi_index "$work/files/pypi"
  write_cargo_registry "$work/files/cargo"
  tar -C "$work" -c files | in_cluster kubectl -n fixtures exec -i server -- tar -x -C /srv
)

# pack KIND TOP_FOLDER gives the same bytes on every machine, since the lock files hold their hash.
pack() {
  tar -C "$E2E/fixtures/packages" --format=ustar --sort=name --mtime=@1000000000 --owner=0 --group=0 \
    --numeric-owner --mode=a=rX,u+w,a-s --transform "s/^$1/$2/" -c "$1" | gzip -9 --no-name
}

require_locked() {
  grep -qF "$2" "$PROJECTS/$1" || die "$PACKAGE has changed: put its new hash, $2, in $PROJECTS/$1."
}

write_npm_registry() {
  local tarball=-/$PACKAGE-$PACKAGE_VERSION.tgz integrity
  mkdir -p "$1/-"
  pack npm package >"$1/$tarball"
  integrity=sha512-$(openssl dgst -sha512 -binary "$1/$tarball" | base64 -w0)
  require_locked node/package-lock.json "$integrity"
  jq --arg tarball "https://packages.example/files/npm/$tarball" --arg integrity "$integrity" \
    '{name, "dist-tags": {latest: .version}, versions: {(.version): (. + {dist: {$tarball, $integrity}})}}' \
    "$E2E/fixtures/packages/npm/package.json" >"$1/$PACKAGE"
}

write_cargo_registry() {
  local crate=$1/crates/$PACKAGE-$PACKAGE_VERSION.crate index=$1/${PACKAGE:0:2}/${PACKAGE:2:2} checksum
  mkdir -p "$1/crates" "$index"
  pack cargo "$PACKAGE-$PACKAGE_VERSION" >"$crate"
  checksum=$(digest_of "$crate")
  require_locked rust/Cargo.lock "$checksum"
  echo '{"dl": "http://packages.example/files/cargo/crates/{crate}-{version}.crate"}' >"$1/config.json"
  jq -cn --arg name "$PACKAGE" --arg vers "$PACKAGE_VERSION" --arg cksum "$checksum" \
    '{$name, $vers, $cksum, deps: [], features: {}, yanked: false}' >"$index/$PACKAGE"
}

# Prints a folder that holds the wheels which the Python project needs. `fixtures` fills it, since tests have no way out.
download_wheels() {
  local requirements wheels partial
  mapfile -t requirements < <(grep -v '^-' "$PROJECTS/python/requirements.txt")
  wheels=$CACHE/wheels-$(digest_of <<<"${requirements[*]}")
  if [[ ! -d $wheels ]]; then
    mkdir -p "$CACHE"
    partial=$(mktemp -d -p "$CACHE")
    quietly "$TOOLS/linters/bin/python" -m pip download --only-binary :all: --dest "$partial" "${requirements[@]}"
    mv -T "$partial" "$wheels"
  fi
  echo "$wheels"
}

write_pypi_index() {
  local wheels wheel file project
  wheels=$(download_wheels)
  for wheel in "$wheels"/*.whl; do
    file=${wheel##*/}
    project=$1/simple/$(tr '[:upper:]_.' '[:lower:]--' <<<"${file%%-*}")
    install -D -m 644 -t "$project" "$wheel"
    echo "<!DOCTYPE html><a href=\"$file#sha256=$(digest_of "$wheel")\">$file</a>" >"$project/index.html"
  done
}
