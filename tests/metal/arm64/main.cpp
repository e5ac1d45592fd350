// Runs a binary of fibers.metal on the real scheduler, under an emulator. See
// scripts/check_apple.sh.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <vector>

#include "backend/cpu/fiber_team.h"
#include "compiler/cpu_binary.h"

namespace {

using Words = std::vector<uint32_t>;

void append_expected_group(Words& out, uint32_t size) {
  const auto first = static_cast<uint32_t>(out.size());
  Words values(size);
  std::iota(values.begin(), values.end(), first);
  for (int round = 0; round < 3; ++round) {
    const Words tile = values;
    for (uint32_t i = 0; i < size; ++i) {
      values[i] = values[i] * 3 + tile[size - 1 - i];
    }
  }
  for (uint32_t i = 0; i < size; ++i) {
    uint32_t sum = 0;
    uint32_t most = 0;
    for (uint32_t j = i / 32 * 32; j < size && j / 32 == i / 32; ++j) {
      sum += j % 3 == i % 3 ? values[j] : 0;
      most = std::max(most, j % 3 == i % 3 ? values[j] : 0);
    }
    const uint32_t kept = (first + i) * 8 + 7;
    const uint32_t last = i % 3 == 1 ? sum + kept : most + first + i;
    out.push_back(values[i] + kept + (i % 3 == 0 ? 0 : last));
  }
}

struct Kernel {
  metalloid::msl::CpuHeader header;
  __rt::FiberMain main = nullptr;
};

Kernel load(const std::string& path) {
  Kernel kernel;
  std::ifstream binary(path);
  binary.read(reinterpret_cast<char*>(&kernel.header), sizeof(kernel.header));
  std::ofstream(path + ".so") << binary.rdbuf();
  if (void* library = dlopen((path + ".so").c_str(), RTLD_NOW)) {
    kernel.main = reinterpret_cast<__rt::FiberMain>(
        dlsym(library, metalloid::msl::cpu_entry_symbol));
  }
  return kernel;
}

bool runs_right(const Kernel& kernel, uint32_t threads, uint32_t group) {
  Words expected;
  while (expected.size() < threads) {
    append_expected_group(expected,
                          std::min<uint32_t>(group, threads - expected.size()));
  }
  Words out(threads, ~0U);
  void* arguments[] = {out.data(), nullptr, nullptr, nullptr};
  const __rt::Triple groups = {(threads + group - 1) / group, 1, 1};
  __rt::Work work = {{{threads, 1, 1}, groups, {0, 0, 0}, {group, 1, 1}},
                     groups};
  work.end = groups.x;
  work.arguments = arguments;
  alignas(64) static uint32_t tile[1024];
  work.variables = tile;
  const __rt::Bounds bounds = {0, out.size() * sizeof(out[0])};
  __rt::Faults faults = {};
  work.bounds = &bounds;
  work.faults = &faults;
  metalloid::backend::cpu::FiberTeam::of_this_thread().run(
      work, kernel.main, kernel.header.stack_bytes);
  return out == expected;
}

}  // namespace

int main(int count, char** arguments) {
  const Kernel kernel = count == 2 ? load(arguments[1]) : Kernel();
  if (kernel.main == nullptr) {
    std::puts("Give the path of a binary for arm64.");
    return 1;
  }
  int failures = 0;
  for (const uint32_t group : {1, 2, 31, 32, 33, 100, 256, 1024}) {
    const bool is_right = runs_right(kernel, 3 * group + group / 2, group);
    std::printf("groups of %u: %s\n", group, is_right ? "ok" : "WRONG");
    failures += is_right ? 0 : 1;
  }
  return failures;
}
