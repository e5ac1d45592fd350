// The checker's findings are tested in tests/check. This is its C++ interface.
#include <algorithm>

#include "support/fixture.h"

namespace metalloid::test {
namespace {

TEST(Checker, FindsARaceAndAnOverrunAndLeavesTheArraysAlone) {
  const Device cpu = Device::open("cpu");
  const Kernel kernel = cpu.compile(R"(#include <metal_stdlib>
    kernel void flip(device uint* y, constant bool& waits,
                     uint i [[thread_position_in_grid]],
                     uint t [[thread_index_in_threadgroup]]) {
      threadgroup uint s[64];
      s[t] = metal::simd_sum(i);
      if (waits) metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
      y[i] = s[63 - t];
    })")
                            .kernel("flip");
  constexpr uint64_t groups = 2000;
  const Array y = poisoned(cpu, {groups * 64}, DType::uint32);
  const auto check = [&](uint64_t count, bool waits) {
    return kernel.check(kernel.plan(Groups{count}, GroupSize{64}), {y, waits},
                        {.outputs = {"y"}});
  };
  const CheckReport clean = check(groups, true);
  EXPECT_TRUE(clean.findings.empty()) << to_string(clean);
  EXPECT_EQ(clean.groups_checked, groups);

  const CheckReport racy = check(groups, false);
  EXPECT_TRUE(std::ranges::any_of(racy.findings, [](const Finding& finding) {
    return finding.kind == FindingKind::race && finding.buffer == "s";
  })) << to_string(racy);

  const CheckReport overrun = check(groups + 1, true);
  ASSERT_EQ(overrun.findings.size(), 1U) << to_string(overrun);
  EXPECT_EQ(overrun.findings[0].id(), "out-of-bounds:8");
  EXPECT_EQ(overrun.findings[0].element, groups * 64);
  EXPECT_TRUE(all_equal(y, std::vector<uint32_t>(y.size(), ~0U)));
}

}  // namespace
}  // namespace metalloid::test
