// Runs fibers.metal on the real scheduler, linked in instead of loaded, so that
// it needs no compiler under an emulator. See scripts/check_apple.sh.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

#include "backend/cpu/fiber_team.h"

extern "C" void __metalloid_run(const __rt::Work& work);
extern "C" const bool __metalloid_uses_fibers;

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

bool runs_right(uint32_t threads, uint32_t group) {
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
  work.team = &metalloid::backend::cpu::FiberTeam::ready_for(work, 4096);
  metalloid::backend::cpu::Stacks stacks;
  stacks.reserve(1 << 20, 1);
  work.stack = stacks.top(0);
  __metalloid_run(work);
  return out == expected;
}

}  // namespace

int main() {
  int failures = 0;
  for (const uint32_t group : {1, 2, 31, 32, 33, 100, 256, 1024}) {
    const bool is_right = runs_right(3 * group + group / 2, group);
    std::printf("%s, groups of %u: %s\n",
                __metalloid_uses_fibers ? "fibers" : "loops", group,
                is_right ? "ok" : "WRONG");
    failures += is_right ? 0 : 1;
  }
  return failures;
}
