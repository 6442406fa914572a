FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# The shim runs in users' images, whatever C library they have, so it is static.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin reviewrun \
    && cargo rustc --release --locked --bin reviewrun-shim -- -C target-feature=+crt-static \
    && install -D -t /out target/release/reviewrun target/release/reviewrun-shim

FROM debian:bookworm-slim
# Debian's mirrors keep only a package's newest version, so a pin would break at each security fix.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 nonroot \
    && useradd --no-log-init --uid 65532 --gid 65532 --home-dir /tmp --no-create-home nonroot
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/reviewrun"]
