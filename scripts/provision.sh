# Installs what ./dev needs and this machine lacks. Sourced from the
# repository root.

fail() {
  echo "dev: $*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

has_header() {
  local flags=()
  if has brew; then flags=(-I "$(brew --prefix)/include"); fi
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" |
    "${CXX:-c++}" -E -x c++ ${flags[@]+"${flags[@]}"} - >/dev/null 2>&1
}

# The pinned Python packages need 3.11.
has_python() {
  python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' \
    2>/dev/null
}

has_python_headers() {
  python3 -c 'import os, sys, sysconfig
sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' \
    2>/dev/null
}

has_pocl() { [[ $(uname) != Linux || -f /etc/OpenCL/vendors/pocl.icd ]]; }

has_library() {
  python3 -c 'import ctypes.util, sys
sys.exit(not ctypes.util.find_library(sys.argv[1]))' "$1" 2>/dev/null
}

# has_llvm FILE says whether LLVM 22 has it, where cmake/llvm.cmake looks.
has_llvm() {
  local roots=("${METALLOID_LLVM_ROOT:-/usr/lib/llvm-22}") root
  if [[ $(uname) == Darwin && -z ${METALLOID_LLVM_ROOT:-} ]] && has brew; then
    roots=("$(brew --prefix)"/opt/{llvm,lld}@22)
  fi
  for root in "${roots[@]}"; do
    if [[ -e $root/$1 ]]; then return; fi
  done
  false
}

missing_debian=""
missing_brew=""

# need DEBIAN_PACKAGE BREW_PACKAGE CHECK...
need() {
  if ! "${@:3}"; then
    missing_debian+=" $1"
    missing_brew+=" $2"
  fi
}

install_missing() {
  [[ -n $missing_debian ]] || return 0
  if has apt-get; then
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ((EUID != 0)); then
      has sudo || fail "as root, run: apt-get install$missing_debian"
      apt=(sudo "${apt[@]}")
    fi
    echo "Installing$missing_debian"
    # One stale source fails the update, yet the others may have all we need.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends $missing_debian >/dev/null ||
      fail "apt failed. If it found no LLVM 22, add Debian's security updates" \
        "or https://apt.llvm.org to its sources"
  elif has brew; then
    has "${CXX:-c++}" || fail "for a compiler, run: xcode-select --install"
    echo "Installing$missing_brew"
    brew install $missing_brew
  else
    fail "install what Debian calls$missing_debian, then run this again"
  fi
  missing_debian=""
  missing_brew=""
}

provide_build_tools() {
  need g++ "" has "${CXX:-c++}"
  need cmake cmake has cmake
  need ninja-build ninja has ninja
  need clang-22 llvm@22 has_llvm bin/clang++
  need libclang-22-dev "" has_llvm lib/libclangSema.a
  need llvm-22-dev "" has_llvm lib/libLLVMCore.a
  need liblld-22-dev lld@22 has_llvm include/lld
  need libfmt-dev fmt has_header fmt/core.h
  need libcli11-dev cli11 has_header CLI/CLI.hpp
  need nlohmann-json3-dev nlohmann-json has_header nlohmann/json.hpp
  need libpng-dev libpng has_header png.h
  need libxxhash-dev xxhash has_header xxhash.h
  install_missing
}

provide_test_tools() {
  need libgtest-dev googletest has_header gtest/gtest.h
  need libgmock-dev googletest has_header gmock/gmock.h
  need python3-dev python has_python_headers
  need mpich mpich has mpiexec.hydra
  need ccache ccache has ccache
  # macOS has Accelerate.
  if [[ $(uname) == Linux ]]; then need libopenblas0 "" has_library openblas; fi
  if [[ $(uname) == Linux ]]; then need locales "" test -d /usr/share/i18n; fi
  provide_build_tools
}

has_libfuzzer() {
  has clang++ && compgen -G "$(clang++ -print-runtime-dir)/*fuzzer*" >/dev/null
}

provide_fuzzer() {
  [[ $(uname) == Linux ]] || fail "the fuzzers need Linux"
  need "clang libclang-rt-dev" "" has_libfuzzer
  provide_build_tools
}

# uv unpacks PyTorch several times as fast, but only pip reads pip's settings.
install_python_packages() {
  local pip=(.venv/bin/pip install --quiet --disable-pip-version-check)
  [[ -x .venv/bin/uv ]] || "${pip[@]}" -r requirements/installer.txt
  .venv/bin/uv pip install --quiet --python .venv -r "$1" || "${pip[@]}" -r "$1"
}

# provide_python NAME... puts requirements/NAME.txt in .venv.
provide_python() {
  if [[ ! -x .venv/bin/pip ]]; then
    need "python3-venv ca-certificates" python has_python
    install_missing
    has_python || fail "python3 must be 3.11 or later, and is $(python3 -V)"
    python3 -m venv .venv
  fi
  local name
  for name in "$@"; do
    if ! cmp -s "requirements/$name.txt" ".venv/$name.txt"; then
      echo "Installing requirements/$name.txt in .venv"
      install_python_packages "requirements/$name.txt"
      cp "requirements/$name.txt" ".venv/$name.txt"
    fi
  done
}

site_packages() {
  .venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))'
}

# provide_cuda_libraries NAME... also lets C++ programs load NVIDIA's wheels.
provide_cuda_libraries() {
  [[ $(uname) == Linux ]] || return 0
  provide_python "$@"
  LD_LIBRARY_PATH="$(site_packages)/nvidia/cu13/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  export LD_LIBRARY_PATH
}
