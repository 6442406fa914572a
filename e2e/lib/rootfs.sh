# shellcheck shell=bash
# What the recipes in images/layers fill a layer with. They work in the current folder.

# The packages of the 'debian' layer; the layers above it leave them out.
DEBIAN_BASE=(bash ca-certificates coreutils dash findutils git grep gzip libgcc-s1 netbase openssh-client sed tar)

# Prints NAME=VERSION for the packages and all that they depend on.
debian_closure() {
  apt-get --simulate --no-install-recommends -o Dir::State::status=/dev/null install "$@" |
    sed -n 's/^Inst \([^ ]*\) (\([^ ]*\) .*/\1=\2/p' | sort
}

# Unpacks packages without running their scripts, so it needs no root and changes nothing on this machine.
unpack_debs() {
  local downloads deb folder
  downloads=$(mktemp -d -p "$SCRATCH")
  (cd "$downloads" && quietly apt-get download "$@")
  for folder in bin sbin lib lib64; do
    mkdir -p "usr/$folder"
    ln -sfn "usr/$folder" "$folder"
  done
  for deb in "$downloads"/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner \
      --exclude=./usr/share/{doc,info,locale,man}
  done
}

# add_debian PACKAGE... adds packages to a layer that lies on the 'debian' layer.
add_debian() {
  local wanted base packages
  wanted=$(debian_closure "$@")
  base=$(debian_closure "${DEBIAN_BASE[@]}")
  mapfile -t packages < <(comm -23 <(echo "$wanted") <(echo "$base"))
  unpack_debs "${packages[@]}"
}

# add_conda PACKAGE... installs into /usr/local, where stock images keep their language.
add_conda() {
  conda_create "$PWD/usr/local" --relocate-prefix /usr/local "$@"
  rm -rf usr/local/{conda-meta,man,share/{doc,info,man}}
}

add_users_and_folders() {
  mkdir -p etc root home tmp var/tmp var/log run
  chmod 1777 tmp var/tmp
  ln -sfn ../run var/run
  printf '%s\n' root:x:0:0::/root:/bin/sh nonroot:x:65532:65532::/tmp:/bin/sh >etc/passwd
  printf '%s\n' root:x:0: nonroot:x:65532: >etc/group
}
