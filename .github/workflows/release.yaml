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
  image-and-chart:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Build and push the image, and package a chart that names it
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          grep -qx "version = \"$version\"" Cargo.toml
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build --tag "$image:$version" .
          docker push "$image:$version"
          sed -i "s#registry.example/reviewrun#$image#" charts/reviewrun/values.yaml config/install.yaml
          helm package charts/reviewrun --version "$version" --app-version "$version"
          gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md "reviewrun-$version.tgz" config/install.yaml crds/*
  binaries:
    needs: image-and-chart
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - name: Build the command line and its kubectl plugin
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 build --release --locked --bin reviewrun
          cp target/release/reviewrun .
          ln -s reviewrun kubectl-reviewrun
          archive=reviewrun-$GITHUB_REF_NAME-linux-$(uname -m).tar.gz
          tar -czf "$archive" reviewrun kubectl-reviewrun LICENSE
          gh release upload "$GITHUB_REF_NAME" "$archive"
