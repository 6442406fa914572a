# shellcheck shell=bash
# Fetches programs from Debian and conda-forge. Does nothing when they are there.

KUBERNETES_VERSION=1.34

install_all() {
  have apt-get || die "apt-get is missing: the test images are built from Debian's packages."
  install_debian bubblewrap ca-certificates curl git jq openssh-client openssl procps
  # Images are built from the package lists, which a fresh machine may lack.
  apt-cache show lighttpd >/dev/null 2>&1 || update_package_lists
  backend_install
  install_conda clients "kubectl helm" "kubernetes-client=$KUBERNETES_VERSION" kubernetes-helm
  install_conda s3 weed seaweedfs
  # This pip also downloads the wheels for the fixture server.
  install_conda linters shellcheck shellcheck pip
}

update_package_lists() {
  ((EUID == 0)) || die "Root is needed to install Debian's packages: run 'e2e/cluster install' as root."
  quietly apt-get update
}

install_debian() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  update_package_lists
  echo "Installing ${missing[*]}" >&2
  DEBIAN_FRONTEND=noninteractive quietly apt-get install --yes --no-install-recommends "${missing[@]}"
}

# install_conda GROUP "PROGRAM..." PACKAGE...
# Only the named programs reach PATH, so that a dependency cannot shadow the user's own Python.
install_conda() {
  local prefix=$TOOLS/$1 programs program missing=()
  read -ra programs <<<"$2"
  shift 2
  for program in "${programs[@]}"; do [[ -x $TOOLS/bin/$program ]] || missing+=("$program"); done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  conda_create "$prefix" "$@"
  mkdir -p "$TOOLS/bin"
  for program in "${missing[@]}"; do ln -sf "$prefix/bin/$program" "$TOOLS/bin/"; done
}

require_programs() {
  local program
  for program; do have "$program" || die "$program is missing: run 'e2e/cluster install'."; done
}
