#include <algorithm>
#include <limits>

#include "layouts.h"
#include "metalloid/linalg.h"
#include "problem.h"

namespace metalloid::test {
namespace {

using ops::Causal;

constexpr DType f32 = DType::float32;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr ops::MatrixTuning in_threads = {.use_simdgroups = false};
constexpr ops::MatrixTuning in_simdgroups = {.use_simdgroups = true};

struct Sizes {
  uint64_t queries = 70;
  uint64_t keys = 45;
  uint64_t dim = 24;
  uint64_t value_dim = 16;
  uint64_t heads = 4;
  uint64_t key_heads = 2;
  uint64_t batch = 2;
  DType dtype = f32;
};

struct Inputs {
  Array q;
  Array k;
  Array v;
  ops::AttentionSettings settings;

  /// (queries, keys): what is added to the scores, if anything is.
  Values bias;
};

/// In float64, one query at a time, from the keys that it sees.
Expected attention_of(const Inputs& in) {
  const Values q = to_doubles(in.q);
  const Values k = to_doubles(in.k);
  const Values v = to_doubles(in.v);
  const uint64_t queries = in.q.shape()[2];
  const uint64_t keys = in.k.shape()[2];
  const uint64_t dim = in.q.shape()[3];
  const uint64_t value_dim = in.v.shape()[3];
  const double scale = in.settings.scale.value_or(1 / std::sqrt(dim));
  Expected expected;
  for (uint64_t row = 0; row < q.size() / dim; ++row) {
    const uint64_t query = row % queries;
    const uint64_t first =
        row / queries / (in.q.shape()[1] / in.k.shape()[1]) * keys;
    std::vector<uint64_t> seen;
    Values scores;
    for (uint64_t key = 0; key < keys; ++key) {
      const double bias = in.bias.empty() ? 0 : in.bias[query * keys + key];
      const Causal causal = in.settings.causal;
      if (bias == -infinity || (causal == Causal::top_left && key > query) ||
          (causal == Causal::bottom_right && key + queries > query + keys)) {
        continue;
      }
      double dot = 0;
      for (uint64_t i = 0; i < dim; ++i) {
        dot += q[row * dim + i] * k[(first + key) * dim + i];
      }
      seen.push_back(first + key);
      scores.push_back(scale * dot + bias);
    }
    const Values weights = seen.empty() ? Values{} : reference::softmax(scores);
    for (uint64_t i = 0; i < value_dim; ++i) {
      double sum = 0;
      double size = 0;
      for (size_t j = 0; j < seen.size(); ++j) {
        sum += weights[j] * v[seen[j] * value_dim + i];
        size += weights[j] * std::abs(v[seen[j] * value_dim + i]);
      }
      // Each weight may be rounded to the arrays' type.
      expected.add(sum, size * std::max(1.0, epsilon_of(in.q.dtype()) / 2e-5));
    }
  }
  return expected;
}

class Attention : public DeviceTest {
 protected:
  /// Small enough that every launch here is cut into slices.
  Device lowered() const {
    return device({.limits = Limits{.max_groups_per_axis = {3, 3, 3}}});
  }

  /// The keys are stored as a cache is: (batch, length, heads, dim).
  Inputs inputs(const Sizes& s) const {
    const auto random = [&](const Shape& shape, uint64_t seed) {
      return random_array(lowered(), shape, s.dtype, seed);
    };
    return {random({s.batch, s.heads, s.queries, s.dim}, 1),
            with_axes_swapped(random({s.batch, s.keys, s.key_heads, s.dim}, 2),
                              1, 2),
            random({s.batch, s.key_heads, s.keys, s.value_dim}, 3),
            {.scale = 1.5F}};
  }

  /// It hides about a third, and every key from the first query.
  void add_mask(Inputs& in, DType dtype) const {
    const Shape shape = {in.q.shape()[2], in.k.shape()[2]};
    const bool is_boolean = dtype == DType::boolean;
    Random random(4);
    std::vector<uint8_t> attends;
    in.bias =
        random.reals(shape[0] * shape[1], is_boolean ? f32 : dtype, -3, 3);
    for (double& bias : in.bias) {
      const bool is_past_first = attends.size() >= shape[1] || shape[0] == 1;
      attends.push_back(is_past_first && random.bits() % 3 != 0);
      bias = attends.back() == 0 ? -infinity : is_boolean ? 0 : bias;
    }
    in.settings.mask = (is_boolean ? upload(attends).reinterpret(dtype)
                                   : upload_as(device(), in.bias, dtype))
                           .reshape(shape);
  }

  testing::AssertionResult is_right(
      const Inputs& in, const ops::MatrixTuning& tuning = {}) const {
    return agrees(ops::attention(in.q, in.k, in.v, in.settings,
                                 poisoning(device()), tuning),
                  attention_of(in));
  }

  void check_masks(const ops::MatrixTuning& tuning) const {
    for (const uint64_t keys : {45, 100}) {
      Inputs in = inputs({.keys = keys, .batch = 1});
      add_mask(in, DType::boolean);
      for (const Causal causal :
           {Causal::none, Causal::top_left, Causal::bottom_right}) {
        in.settings.causal = causal;
        EXPECT_TRUE(is_right(in, tuning)) << keys << " keys";
      }
      // Some queries see these keys, and their neighbours do not.
      const auto spoil = [&](const Array& array, int64_t key, float value) {
        array.view({1}, {1}, key * array.strides()[2] + 1)
            .write(std::as_bytes(std::span(&value, 1)));
      };
      spoil(in.k, 41, std::nanf(""));
      spoil(in.v, 37, std::nanf(""));
      spoil(in.v, 21, std::numeric_limits<float>::infinity());
      EXPECT_TRUE(is_right(in, tuning)) << keys << " keys, some spoilt";
    }
  }
};
METALLOID_ON_EVERY_DEVICE(Attention);

TEST_P(Attention, MasksHideKeysAndWhatTheyHold) { check_masks({}); }

TEST_P(Attention, SlowMasksTheOtherWay) {
  check_masks(in_threads);
  if (on_cpu()) {
    check_masks(in_simdgroups);
  }
}

TEST_P(Attention, SeveralBlocksOfQueriesAndPartsOfKeys) {
  Inputs in = inputs(
      {.queries = 75, .keys = 2101, .heads = 2, .key_heads = 1, .batch = 1});
  in.settings.causal = Causal::bottom_right;
  add_mask(in, DType::boolean);
  EXPECT_TRUE(is_right(in));
}

TEST_P(Attention, SlowFewQueriesHideKeysAndWhatTheyHold) {
  Inputs in = inputs({.queries = 3,
                      .keys = 2101,
                      .dim = 40,
                      .value_dim = 37,
                      .batch = 1,
                      .dtype = DType::float16});
  in.settings.causal = Causal::bottom_right;
  add_mask(in, DType::float16);
  // Only the last query can see the last key.
  const uint16_t nan = 0x7e00;
  in.v.view({1}, {1}, 2100 * in.v.strides()[2])
      .write(std::as_bytes(std::span(&nan, 1)));
  EXPECT_TRUE(is_right(in));
}

TEST_P(Attention, SlowTheWidestHeadsOfEachSizeOfBlock) {
  for (const uint64_t dim : {128, 256, 640}) {
    EXPECT_TRUE(is_right(inputs({.queries = 9,
                                 .keys = 50,
                                 .dim = dim,
                                 .value_dim = dim,
                                 .heads = 2,
                                 .batch = 1,
                                 .dtype = DType::bfloat16})));
  }
}

TEST_P(Attention, OneQueryAgainstALongCache) {
  Inputs in = inputs({.queries = 1, .keys = 1001, .heads = 6});
  in.settings.scale.reset();
  EXPECT_TRUE(is_right(in));
}

TEST_P(Attention, SlowNarrowTypesAndAdditiveMasks) {
  Inputs many = inputs({.dim = 128,
                        .value_dim = 128,
                        .heads = 2,
                        .batch = 1,
                        .dtype = DType::bfloat16});
  EXPECT_TRUE(is_right(many, in_simdgroups));

  Inputs few = inputs({.queries = 3, .keys = 300, .dtype = DType::float16});
  few.settings.causal = Causal::bottom_right;
  add_mask(few, DType::float16);
  EXPECT_TRUE(is_right(few, in_simdgroups));
}

TEST_P(Attention, SlowOddSizesAndStrides) {
  Inputs in = inputs({.queries = 11, .dim = 5, .value_dim = 22});
  in.v = backwards_by_twos(in.v, 3);
  add_mask(in, f32);
  EXPECT_TRUE(is_right(in));
  EXPECT_TRUE(is_right(in, in_simdgroups));
}

TEST_P(Attention, SlowCasesThatOthersGotWrong) {
  const auto with_ones = [&](const Device& on, const Shape& q, uint64_t keys,
                             const ops::AttentionSettings& settings = {}) {
    const Shape k = {q[0], q[1], keys, q[3]};
    const Array ones = on.array(std::vector<float>(q[3], 1));
    return ops::attention(random_array(on, q, f32, 1),
                          random_array(on, k, f32, 2),
                          ones.view(k, {0, 0, 0, 1}), settings, poisoning(on));
  };
  constexpr Tolerance close = {.relative = 1e-5};
  EXPECT_TRUE(all_close(
      with_ones(device({.max_group_size = 896}), {1, 2, 1, 256}, 1025), 1,
      close));
  EXPECT_TRUE(all_close(with_ones(device(), {65536, 1, 4, 8}, 4), 1, close));
  EXPECT_TRUE(all_close(with_ones(device(), {1, 65536, 4, 8}, 4), 1, close));

  const Array mask =
      upload<uint8_t>({0, 0, 1, 1}).reinterpret(DType::boolean).reshape({2, 2});
  EXPECT_TRUE(all_close(with_ones(device(), {1, 1, 2, 1}, 2, {.mask = mask}),
                        Values{0, 1}, close));
}

TEST_P(Attention, NoKeysGiveZeros) {
  EXPECT_TRUE(is_right(inputs({.keys = 0})));
}

}  // namespace
}  // namespace metalloid::test
