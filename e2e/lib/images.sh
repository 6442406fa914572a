# shellcheck shell=bash
# Builds OCI images with no Docker and no registry.
#
# images/images.json lists each image's layers and settings. images/layers/NAME.sh defines fill_layer,
# and may define layer_inputs to print whatever else should make the cached layer stale.

OCI=application/vnd.oci.image
# Used only under the lock.
SCRATCH=$CACHE/scratch

load_images() { for_each_image load_image "$@"; }

# for_each_image ACTION NAME[=AS]...
for_each_image() {
  local action=$1 name
  shift
  for name in "${@%=*}"; do
    jq -e --arg name "$name" 'has($name)' "$E2E/images/images.json" >/dev/null ||
      die "There is no image '$name'. There are: $(jq -r 'keys | join(", ")' "$E2E/images/images.json")."
  done
  mkdir -p "$CACHE/layers"
  (
    flock 9
    rm -rf "$SCRATCH"
    mkdir "$SCRATCH"
    trap 'rm -rf "$SCRATCH"' EXIT
    umask 022
    for name; do "$action" "${name%=*}" "${name#*=}"; done
  ) 9>"$CACHE/lock"
}

layers_of() { jq -r --arg name "$1" '.[$name].layers[]' "$E2E/images/images.json"; }

build_layers() {
  local layer
  for layer in $(layers_of "$1"); do build_layer "$layer"; done
}

# Leaves $CACHE/layers/NAME.tar and NAME.digest up to date.
build_layer() (
  local recipe=$E2E/images/layers/$1.sh layer=$CACHE/layers/$1 key
  # shellcheck disable=SC2317,SC2329 # the default, for a recipe that has none
  layer_inputs() { :; }
  # shellcheck source=/dev/null
  source "$recipe"
  key=$({ cat "$recipe" "$E2E/lib/rootfs.sh" && layer_inputs; } | digest_of)
  [[ ! -e $layer.key || $(<"$layer.key") != "$key" ]] || return 0

  echo "Building the layer $1" >&2
  rm -f "$layer.key"
  mkdir "$SCRATCH/root"
  (cd "$SCRATCH/root" && fill_layer)
  tar -C "$SCRATCH/root" --owner=0 --group=0 --numeric-owner -c . | tee "$layer.tar" | digest_of >"$layer.digest"
  rm -rf "$SCRATCH/root"
  echo "$key" >"$layer.key"
)

# add_blob LAYOUT FILE MEDIA_TYPE [DIGEST] links FILE into the layout and prints its descriptor.
add_blob() {
  local digest=${4:-$(digest_of "$2")}
  ln -sf "$2" "$1/blobs/sha256/$digest"
  printf '{"mediaType": "%s", "digest": "sha256:%s", "size": %d}\n' "$OCI.$3" "$digest" "$(stat -c %s "$2")"
}

# load_image NAME AS
load_image() {
  local name=$1 work=$SCRATCH/$1 layer
  local layout=$work/layout tag=reviewrun.test/$2:dev
  mkdir -p "$layout/blobs/sha256"
  build_layers "$name"
  for layer in $(layers_of "$name"); do
    add_blob "$layout" "$CACHE/layers/$layer.tar" layer.v1.tar "$(<"$CACHE/layers/$layer.digest")"
  done >"$work/layers"

  jq --arg name "$name" --arg arch "$(dpkg --print-architecture)" --slurpfile layers "$work/layers" '{
    architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layers[].digest]},
    config: (.[$name].config | .Env += ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"])
  }' "$E2E/images/images.json" >"$work/config"
  add_blob "$layout" "$work/config" config.v1+json |
    jq --arg type "$OCI.manifest.v1+json" --slurpfile layers "$work/layers" \
      '{schemaVersion: 2, mediaType: $type, config: ., layers: $layers}' >"$work/manifest"
  add_blob "$layout" "$work/manifest" manifest.v1+json |
    jq --arg tag "$tag" '{schemaVersion: 2, manifests: [. + {annotations: {"io.containerd.image.name": $tag}}]}' \
      >"$layout/index.json"
  echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
  backend_import "$layout"
}

# Prints an OCI layout as an archive.
archive_layout() { tar -C "$1" --dereference -c oci-layout index.json blobs; }
