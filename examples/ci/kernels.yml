name: kernels

on: [push, pull_request]

permissions:
  contents: read

env:
  METALLOID_REPOSITORY: OWNER/metalloid
  METALLOID_COMMIT: COMMIT

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    env:
      METALLOID_CACHE_DIR: /cache/kernels
      TORCH_EXTENSIONS_DIR: /cache/torch
    steps:
      - name: Install Python and a compiler
        run: |
          apt-get update
          apt-get install -y ca-certificates g++ git python3-dev python3-venv zstd
          python3 -m venv /venv
          echo /venv/bin >>"$GITHUB_PATH"

      - uses: actions/checkout@v4

      - uses: actions/cache@v4
        id: wheel
        with:
          path: /wheels
          key: metalloid-${{ env.METALLOID_COMMIT }}

      - name: Build Metalloid
        if: steps.wheel.outputs.cache-hit != 'true'
        run: |
          apt-get install -y clang-22 libclang-22-dev llvm-22-dev liblld-22-dev
          pip wheel --no-deps --wheel-dir /wheels \
            "git+https://github.com/$METALLOID_REPOSITORY@$METALLOID_COMMIT"

      - uses: actions/cache@v4
        with:
          path: /cache
          key: kernels-${{ github.sha }}
          restore-keys: kernels-

      - name: Install the project
        run: pip install /wheels/*.whl pytest .

      - name: Test
        run: pytest --metalloid
