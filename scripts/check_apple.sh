#!/usr/bin/env bash
# Checks on Linux what can be checked of a Mac's build. Run it from the
# repository root, after ./dev test, with the names of the checks or with none.
set -euo pipefail
source scripts/provision.sh
work="$PWD/build/apple"
mkdir -p "$work"

# Only the headers of this wheel for macOS are read; nothing in it is run.
check_api() {
  provide_python installer
  MACOSX_DEPLOYMENT_TARGET=15.0 .venv/bin/uv pip install --quiet --no-deps \
    --python .venv --python-platform aarch64-apple-darwin \
    --target "$work/mlx" -r requirements/metal-cpp.txt
  .venv/bin/python scripts/check_metal_api.py "$work/mlx/mlx/include/metal_cpp"
}

# The dependencies are headers, linked here apart from Linux's own.
link_headers() {
  mkdir -p "$work/include"
  ln -sf /usr/include/{fmt,CLI,nlohmann,xxhash.h,png.h,pngconf.h,pnglibconf.h} "$work/include"
}

check_fibers() {
  need g++-aarch64-linux-gnu "" has aarch64-linux-gnu-g++
  need qemu-user "" has qemu-aarch64
  install_missing
  link_headers
  aarch64-linux-gnu-g++ -std=c++20 -O2 -w -fsigned-char -I. -Iinclude -Isrc \
    -I"$work/include" tests/metal/arm64/main.cpp \
    src/backend/cpu/{collectives,fiber_team,stacks}.cpp \
    src/base/{format,numerals}.cpp -o "$work/fibers"
  build/libexec/metalloid/metalloid-compiler --fibers aarch64-linux-gnu \
    tests/metal/arm64/fibers.metal run >"$work/kernel"
  qemu-aarch64 -L /usr/aarch64-linux-gnu "$work/fibers" "$work/kernel"
}

# zig_tool NAME FIRST_ARGUMENTS [LAST_ARGUMENTS] makes the single command that
# CMake wants.
zig_tool() {
  printf '#!/bin/sh\nexec "%s" %s "$@" %s\n' \
    "$(site_packages)/ziglang/zig" "$2" "${3:-}" >"$work/$1"
  chmod +x "$work/$1"
}

cross_compile() {
  local name headers=()
  for name in fmt json xxhash cli11 png; do
    headers+=("-DMETALLOID_${name}_INCLUDE_DIR=$work/include")
  done
  zig_tool "c++-$1" "c++ -target $1-macos.14.0" "-O0 -g0 -fno-sanitize=undefined"
  zig_tool ar ar
  zig_tool ranlib ranlib
  # The standard headers are read once, not for every folder.
  if [[ ! -f $work/$1.pch ]]; then
    printf '#include <%s>\n' algorithm atomic chrono filesystem functional map \
      memory mutex optional span string thread unordered_map unordered_set \
      variant vector >"$work/$1.h"
    "$work/c++-$1" -std=c++20 -fPIC -x c++-header -c "$work/$1.h" -o "$work/$1.pch"
  fi
  cmake -S . -B "$work/$1" -G Ninja --log-level=WARNING "${headers[@]}" \
    -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR="$1" \
    -DCMAKE_CXX_COMPILER="$work/c++-$1" -DCMAKE_BUILD_TYPE=None \
    -DMETALLOID_INSTALL=OFF \
    -DCMAKE_CXX_FLAGS_NONE="-include-pch '$work/$1.pch'" \
    -DCMAKE_AR="$work/ar" -DCMAKE_RANLIB="$work/ranlib" \
    -DCMAKE_INSTALL_NAME_TOOL=/bin/true
  cmake --build "$work/$1" --parallel "$(nproc)" --target metalloid_program
  # A 64-bit Mach-O file starts with its magic number and its CPU type.
  [[ $(od -An -tx4 -N8 "$work/$1/bin/metalloid") == " feedfacf $2" ]] ||
    fail "$work/$1/bin/metalloid is no program for macOS on $1"
  echo "linked the library and the command line for macOS on $1"
}

# No package of Debian or PyPI has LLVM's archives for macOS, so this cannot be
# linked. Its files are slow to compile, and the same for both processors.
compile_compiler() {
  local objects
  objects=$(ninja -C "$work/$1" -t targets all |
    grep -o '^[^:]*/metalloid_compiler_program\.dir/[^:]*\.o')
  ninja -C "$work/$1" -j "$(nproc)" $objects
  # A symbol that is mangled otherwise there would not be intercepted.
  local tools=${METALLOID_LLVM_ROOT:-/usr/lib/llvm-22}/bin
  (cd "$work/$1" && "$tools/llvm-nm" -j --defined-only $objects) >"$work/symbols"
  if awk '/^[^#]/ { print "_" $4 }' src/compiler/frontend/intercepts/symbols.txt |
    grep -vxFf "$work/symbols"; then
    fail "those intercepted symbols have other names on macOS"
  fi
  echo "compiled the compiler program for macOS on $1"
}

check_cross() {
  provide_python cross
  link_headers
  cross_compile aarch64 0100000c
  cross_compile x86_64 01000007
  compile_compiler aarch64
}

(($#)) || set -- api fibers cross
for check in "$@"; do
  "check_$check"
done
