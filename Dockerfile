# The same image as hack/image builds by default.
FROM ghcr.io/fluxcd/flux-cli:v2.8.8 AS flux

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo rustc --locked --release --package flux-operator -- -C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs
COPY --from=flux /usr/local/bin/flux /usr/local/bin/flux
RUN install -D target/release/flux-operator /files/flux-operator \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /files/etc/ssl/certs/ca-certificates.crt \
 && mkdir -m 1777 /files/tmp \
 && flux install --export --components-extra=image-reflector-controller,image-automation-controller,source-watcher >export.yaml \
 && /files/flux-operator distribution import -f export.yaml --dir /files/data

FROM scratch
LABEL org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /files /
USER 65532:65532
ENTRYPOINT ["/flux-operator"]
