#include <algorithm>

#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

using Simdgroups = StdlibTest;
METALLOID_ON_EVERY_DEVICE(Simdgroups);

TEST_P(Simdgroups, ReduceOverAnySetOfActiveLanes) {
  constexpr size_t groups = 64;
  Random random(4);
  std::vector<int32_t> in = random.integers<int32_t>(3 * 32 * groups, 100);
  for (size_t i = 0; i < 32 * groups; ++i) {
    in[i * 3 + 1] = random.bits() % 8 <= i / 32 % 8;
  }
  const auto out = evaluate("int", R"(
    for (int i = 0; i < 8; ++i) out[i] = 0;
    if (in[1] != 0) {
      out[0] = simd_sum(float(in[0]));
      out[1] = simd_max(in[0]);
      out[2] = simd_xor(in[0]);
      out[3] = simd_prefix_exclusive_sum(in[0]);
      out[4] = simd_prefix_inclusive_sum(int2(1, in[0])).y;
      out[5] = quad_sum(half(in[0]));
      out[6] = simd_broadcast_first(in[0]);
      out[7] = simd_vote::vote_t(simd_ballot(in[0] < 50));
    })",
                            in, 8);
  std::vector<int32_t> expected(out.size());
  for (size_t i = 0; i < 32 * groups; ++i) {
    int32_t* e = &expected[i * 8];
    for (size_t j = i / 32 * 32 + 32; j-- > i / 32 * 32;) {
      if (in[i * 3 + 1] == 0 || in[j * 3 + 1] == 0) {
        continue;
      }
      const int32_t value = in[j * 3];
      e[0] += value;
      e[1] = std::max(e[1], value);
      e[2] ^= value;
      e[3] += j < i ? value : 0;
      e[4] += j <= i ? value : 0;
      e[5] += j / 4 == i / 4 ? value : 0;
      e[6] = value;
      e[7] |= int32_t(value < 50) << j % 32;
    }
  }
  EXPECT_EQ(out, expected);
}

TEST_P(Simdgroups, ShufflesKeepWrapOrFillAtTheEdge) {
  std::vector<int32_t> in, expected;
  for (int i = 0; i < 32; ++i) {
    in.insert(in.end(), {i, 100 + i, 0});
    expected.insert(expected.end(),
                    {i < 3 ? i : i - 3, i < 29 ? i + 3 : i, i ^ 5,
                     (i + 29) % 32, (i + 3) % 32, i < 3 ? 129 + i : i - 3,
                     i % 8 < 5 ? i + 3 : 95 + i, i / 4 * 4 + 2});
  }
  EXPECT_EQ(evaluate("int", R"(
    out[0] = simd_shuffle_up(in[0], 3);
    out[1] = simd_shuffle_down(in[0], 3);
    out[2] = simd_shuffle_xor(in[0], 5);
    out[3] = simd_shuffle_rotate_up(in[0], 3);
    out[4] = simd_shuffle_rotate_down(in[0], 3);
    out[5] = simd_shuffle_and_fill_up(in[0], in[1], 3);
    out[6] = simd_shuffle_and_fill_down(in[0], in[1], 3, 8);
    out[7] = quad_broadcast(in[0], 2);)",
                     in, 8),
            expected);
}

TEST_P(Simdgroups, MatrixTimesATransposePlusADiagonal) {
  std::vector<float> in, expected(64);
  for (int32_t value : Random(5).integers<int32_t>(96, 20)) {
    in.push_back(float(value));
  }
  for (int i = 0; i < 64; ++i) {
    expected[i] = i / 8 == i % 8 ? 7 : 0;
    for (int k = 0; k < 8; ++k) {
      expected[i] += in[i / 8 * 8 + k] * in[(i % 8 + 1) * 10 + k + 2];
    }
  }
  EXPECT_EQ(evaluate("float", R"(
    simdgroup_float8x8 a, b, c(7.0f);
    simdgroup_load(a, inputs);
    simdgroup_load(b, inputs, 10, ulong2(2, 1), true);
    simdgroup_multiply_accumulate(c, a, b, c);
    simdgroup_store(c, outputs);)",
                     in, 2),
            expected);
}

}  // namespace
}  // namespace metalloid::test
