name: checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  all:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      # .ci/run needs Debian, and root.
      image: rust:1.95-bookworm
      # The tests wait for processes to end, so something must reap them.
      options: --init
    steps:
      - uses: actions/checkout@v4
        # hack/released builds an earlier commit.
        with: {fetch-depth: 0, persist-credentials: false}
      # Git and Cargo refuse a repository of another user's.
      - run: chown -R root:root .
      - run: .ci/run

  program:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      REGISTRY: ghcr.io/${{ github.repository_owner }}
    steps:
      # Git on Windows would change the line ends of the scripts, and of the files that the program holds.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: rustup default 1.95
      - run: hack/release/program --debug
