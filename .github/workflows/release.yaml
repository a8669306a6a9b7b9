name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  REGISTRY: ghcr.io/${{ github.repository_owner }}
  TAG: ${{ github.ref_name }}

jobs:
  checks:
    uses: ./.github/workflows/checks.yaml

  build:
    needs: checks
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    steps:
      # Git on Windows would change the line ends of the scripts, and of the files that the program holds.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with: {persist-credentials: false}
      - uses: actions/setup-python@a26af69be951a213d495a4c3e4e4022e16d87065 # v5.6.0
        with: {python-version: "3.12"}
      - run: rustup default 1.95
      - run: hack/release/program
      - name: Push the images, with the newest patch of each Flux minor
        if: runner.os == 'Linux'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sudo apt-get update
          sudo apt-get install --yes busybox-static
          hack/releases >releases
          "$(hack/tools image)/crane" auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          xargs hack/release/images --digests ghcr.io/fluxcd <releases
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ${{ matrix.runner }}
          path: dist/release
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
      # cosign signs as this workflow, with no key.
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with: {persist-credentials: false}
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with: {path: dist/release, merge-multiple: true}
      - name: Sign in to the registry
        run: |
          "$(hack/tools image)/crane" auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          "$(hack/tools test)/helm" registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - run: hack/release/publish
      - run: >-
          hack/release/verify
          --certificate-identity "$GITHUB_SERVER_URL/$GITHUB_WORKFLOW_REF"
          --certificate-oidc-issuer https://token.actions.githubusercontent.com
      - run: gh release create "$TAG" --verify-tag --generate-notes dist/release/files/*
