name: checks

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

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
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        # hack/released builds an earlier commit.
        with: {fetch-depth: 0, persist-credentials: false}
      # Git and Cargo refuse a repository of another user's.
      - run: chown -R root:root .
      - run: .ci/run

  program:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      REGISTRY: ghcr.io/${{ github.repository_owner }}
    steps:
      # Git on Windows would change the line ends of the scripts, and of the files that the program holds.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with: {persist-credentials: false}
      - uses: actions/setup-python@a26af69be951a213d495a4c3e4e4022e16d87065 # v5.6.0
        with: {python-version: "3.12"}
      - run: rustup default 1.95
      # On Linux the optimised build has a training run, which nothing else checks.
      - run: hack/release/program ${{ runner.os != 'Linux' && '--debug' || '' }}
