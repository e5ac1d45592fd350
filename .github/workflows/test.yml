name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Ubuntu 24.04 has no LLVM 22.
          - { os: ubuntu-24.04, container: "debian:12" }
          - { os: macos-15, container: "" }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: ./dev test
      - run: build/bin/metalloid doctor
      - if: runner.os == 'Linux'
        run: scripts/check_apple.sh
