#!/usr/bin/env bash
# Usage: scripts/sanitize.sh address|thread [CTEST_ARGUMENTS]
#
# Builds the C++ tests in build-address (AddressSanitizer and UBSan) or
# build-thread (ThreadSanitizer), and runs them. The sanitizers watch the host's
# code only: kernels are compiled by the program in build/libexec, since LLVM's
# archives are not instrumented, and its headers must be compiled as they were.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

case "${1:-}" in
  address) flags="-fsanitize=address,undefined -fno-sanitize-recover=all" ;;
  thread) flags="-fsanitize=thread" ;;
  *)
    echo "Usage: $0 address|thread [CTEST_ARGUMENTS]" >&2
    exit 2
    ;;
esac
flags+=" -O1 -g1 -fno-omit-frame-pointer"
folder=$PWD/build-$1
reports=$folder/reports
cores=$(getconf _NPROCESSORS_ONLN)

# Reports go to files, since some tests drop the output of their children. GCC's
# UBSan prints its own regardless, and ends the process.
options="log_path='$reports/report'"
# Running out of memory is an error that the tests expect.
options+=":allocator_may_return_null=1"
# The sanitizers guess the size of a loaded library's thread-local storage, and
# crash when they guess wrong. Most kernels have some.
options+=":intercept_tls_get_addr=0"
# NVIDIA's driver maps memory in the shadow's gap.
export ASAN_OPTIONS="$options:protect_shadow_gap=0"
export UBSAN_OPTIONS="$options:print_stacktrace=1"
# The CPU's pool starts its threads again in a forked child.
export TSAN_OPTIONS="$options:die_after_fork=0"
# OpenBLAS orders its own threads in code that ThreadSanitizer cannot see.
export OPENBLAS_NUM_THREADS=1

# Instrumented frames are many times their usual size.
ulimit -Ss 65536 2>/dev/null || true

# Older sanitizers fail to start where addresses are randomised widely. The
# build runs one of its own programs, so it needs this too.
run() {
  if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi
}

if [[ ! -f $folder/CMakeCache.txt ]]; then
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_{C,CXX}_FLAGS="$flags" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || true)" \
    -DMETALLOID_BUILD_TESTS=ON -DMETALLOID_BUILD_CLI=OFF -DMETALLOID_INSTALL=OFF \
    -DMETALLOID_BUILD_COMPILER=OFF
fi
ln -sfn ../build/libexec "$folder/libexec"
mkdir -p -m 700 build/kernel-cache
ln -sfn ../build/kernel-cache "$folder/kernel-cache"
rm -rf "$reports"
mkdir "$reports"

status=0
run cmake --build "$folder" --parallel "$cores" &&
  run ctest --test-dir "$folder" --output-on-failure --no-tests=error \
    --parallel "$cores" "${@:2}" || status=1

# A refused allocation leaves a warning, which is no finding.
while IFS= read -r report; do
  cat "$report"
  status=1
done < <(grep -rlE 'SUMMARY:|ERROR:|FATAL:|runtime error|CHECK failed' "$reports")
if ((status == 0)); then echo "No sanitizer report."; fi
exit $status
