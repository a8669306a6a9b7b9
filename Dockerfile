# The operator, with the latest patch of each minor of Flux, as in a published image.
# This program needs about twice the memory of that of hack/image, which orders its functions by a training run.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo rustc --locked --release --package flux-operator -- -C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs
RUN install -D target/release/flux-operator /files/flux-operator \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /files/etc/ssl/certs/ca-certificates.crt \
 && mkdir -m 1777 /files/tmp \
 && hack/releases >releases \
 && while IFS='=' read -r version file; do \
      /files/flux-operator distribution import --version "$version" -f "$file" --dir /files/data || exit; \
    done <releases

FROM scratch
LABEL org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /files /
USER 65532:65532
ENTRYPOINT ["/flux-operator"]
