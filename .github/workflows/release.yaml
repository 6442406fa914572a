name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  packages: write
env:
  GH_TOKEN: ${{ github.token }}
jobs:
  linux:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - name: Build and push this architecture's image
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$version-$(dpkg --print-architecture)
          grep -qx "version = \"$version\"" Cargo.toml
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build --tag "$image" --tag reviewrun .
          docker push "$image"
      # The image's C library is older than the runner's, so its programs run on more machines.
      - name: Pack the image's command line, with its kubectl plugin
        run: |
          container=$(docker create reviewrun)
          docker cp "$container:/usr/local/bin/reviewrun" reviewrun
          docker cp "$container:/usr/local/bin/reviewrun-shim" reviewrun-shim-linux
          ln -s reviewrun kubectl-reviewrun
          tar -czf "reviewrun-$GITHUB_REF_NAME-linux-$(uname -m).tar.gz" reviewrun kubectl-reviewrun reviewrun-shim-linux LICENSE
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.runner }}", path: "*.tar.gz"}
  macos:
    needs: linux
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: ubuntu-24.04-arm, path: linux}
      - name: Build the command line, and pack it with the shim for its containers
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 build --release --locked --bin reviewrun
          cp target/release/reviewrun .
          ln -s reviewrun kubectl-reviewrun
          tar -xzf linux/*.tar.gz reviewrun-shim-linux
          tar -czf "reviewrun-$GITHUB_REF_NAME-macos-$(uname -m).tar.gz" reviewrun kubectl-reviewrun reviewrun-shim-linux LICENSE
      - uses: actions/upload-artifact@v4
        with: {name: macos, path: "*.tar.gz"}
  publish:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {path: archives, merge-multiple: true}
      - name: Join the images under one tag, and draft a release with a chart that names it
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image:$version" "$image:$version-amd64" "$image:$version-arm64"
          sed -i "s#registry.example/reviewrun#$image#" charts/reviewrun/values.yaml config/install.yaml
          helm package charts/reviewrun --version "$version" --app-version "$version"
          gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md \
            "reviewrun-$version.tgz" config/install.yaml crds/* archives/*
