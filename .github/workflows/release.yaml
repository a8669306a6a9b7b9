name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  IMAGE: ghcr.io/${{ github.repository_owner }}/flux-operator
  TAG: ${{ github.ref_name }}
  GH_TOKEN: ${{ github.token }}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {architecture: amd64, runner: ubuntu-24.04}
          - {architecture: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: sudo apt-get install --yes busybox-static
      - name: Check that the tag is the version in the source
        run: |
          grep -qx "version = \"${TAG#v}\"" Cargo.toml
          grep -q "flux-operator:$TAG\$" config/operator.yaml
      - run: hack/tools image >>"$GITHUB_PATH"
      - name: Download the newest patch of each Flux minor
        run: hack/releases >releases
      - name: Build and push the image
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          xargs hack/image --digests ghcr.io/fluxcd --push "${IMAGE,,}:$TAG-$ARCHITECTURE" <releases
          hack/image --helmfile --push "${IMAGE,,}-helmfile:$TAG-$ARCHITECTURE"
          tar -czf "flux-operator_${TAG#v}_linux_$ARCHITECTURE.tar.gz" LICENSE -C target/release flux-operator
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.architecture }}
          path: flux-operator_*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - run: |
          hack/tools cluster >>"$GITHUB_PATH"
          hack/tools test >>"$GITHUB_PATH"
      - name: Join the images, and publish the charts and the binaries
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          image=${IMAGE,,}
          for name in "$image:$TAG" "$image-helmfile:$TAG"; do
            crane index append --manifest "$name-amd64" --manifest "$name-arm64" --tag "$name"
          done
          sed -i "s|ghcr.io/flux-operator-rs/flux-operator|$image|" charts/*/values.yaml config/operator.yaml
          for chart in flux-operator flux-instance; do
            helm package "charts/$chart" --version "${TAG#v}" --app-version "$TAG" --destination dist
            helm push "dist/$chart-${TAG#v}.tgz" "oci://${image%/*}/charts"
          done
          kubectl kustomize config >dist/install.yaml
          (cd dist && sha256sum -- * >../checksums.txt)
          gh release create "$TAG" --generate-notes dist/* checksums.txt
