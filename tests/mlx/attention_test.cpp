#include <cmath>

#include "mlx/mlx_fixture.h"

namespace metalloid::test {
namespace {

constexpr std::string_view source = R"(
#include <metal_stdlib>
#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/sdpa_vector.h"

instantiate_kernel("attention", sdpa_vector, ELEMENT, HEAD_SIZE, HEAD_SIZE)
)";

struct Problem {
  DType dtype = DType::float32;
  size_t head_size = 64;
  size_t keys = 100;
  size_t queries = 3;
  size_t heads = 8;
  size_t heads_per_key_head = 2;
  bool is_causal = false;
  bool has_mask = false;
};

struct Inputs {
  explicit Inputs(const Problem& p) {
    Random random(p.keys);
    const size_t size = p.heads / p.heads_per_key_head * p.keys * p.head_size;
    queries = random.reals(p.heads * p.queries * p.head_size, p.dtype, -2, 2);
    keys = random.reals(size, p.dtype, -2, 2);
    values = random.reals(size, p.dtype);
    // One mask for all heads. It hides every key from the first query.
    mask = random.integers<uint8_t>(p.queries * p.keys, 2);
    std::fill_n(mask.begin(), p.keys, 0);
  }

  std::vector<double> queries, keys, values;
  std::vector<uint8_t> mask;
};

std::vector<double> attention_of(const Problem& p, const Inputs& in) {
  std::vector<double> result(in.queries.size());
  for (size_t row = 0; row < p.heads * p.queries; ++row) {
    const size_t query = row % p.queries;
    const size_t first_key = row / p.queries / p.heads_per_key_head * p.keys;
    const double* q = &in.queries[row * p.head_size];
    double* out = &result[row * p.head_size];
    double total = 0;
    for (size_t key = 0; key < p.keys; ++key) {
      if ((p.is_causal && key + p.queries > p.keys + query) ||
          (p.has_mask && in.mask[query * p.keys + key] == 0)) {
        continue;
      }
      const double* k = &in.keys[(first_key + key) * p.head_size];
      const double* v = &in.values[(first_key + key) * p.head_size];
      double score = 0;
      for (size_t i = 0; i < p.head_size; ++i) {
        score += q[i] * k[i];
      }
      const double weight = std::exp(score / std::sqrt(p.head_size));
      total += weight;
      for (size_t i = 0; i < p.head_size; ++i) {
        out[i] += weight * v[i];
      }
    }
    for (size_t i = 0; i < p.head_size && total > 0; ++i) {
      out[i] /= total;
    }
  }
  return result;
}

class MlxAttention : public MlxTest {
 protected:
  Kernel kernel_for(const Problem& p, const DeviceOptions& limits) {
    CompileOptions options = mlx_options(p.dtype);
    options.defines["HEAD_SIZE"] = std::to_string(p.head_size);
    options.constants = {
        {"has_mask", {p.has_mask}},    {"bool_mask", {p.has_mask}},
        {"do_causal", {p.is_causal}},  {"float_mask", {false}},
        {"query_transposed", {false}}, {"has_sinks", {false}},
        {"window_size", {0}}};
    return compile(source, options, limits).kernel("attention");
  }

  void check(const Problem& p) {
    const Kernel whole = kernel_for(p, {});
    const Inputs in(p);
    const auto expected = attention_of(p, in);
    const Array out = poisoned({expected.size()}, p.dtype);
    std::vector<Argument> arguments{upload_as(device(), in.queries, p.dtype),
                                    upload_as(device(), in.keys, p.dtype),
                                    upload_as(device(), in.values, p.dtype),
                                    out,
                                    p.heads_per_key_head,
                                    p.keys,
                                    p.keys * p.head_size,
                                    p.head_size,
                                    p.keys * p.head_size,
                                    p.head_size,
                                    1 / std::sqrt(p.head_size)};
    if (p.has_mask) {
      arguments.insert(
          arguments.end(),
          {upload(in.mask).reinterpret(DType::boolean), 1, p.keys, 0});
    }
    for (const bool is_sliced : {false, true}) {
      const Kernel kernel = is_sliced ? kernel_for(p, lowered()) : whole;
      const Plan plan =
          kernel.plan(Groups{p.heads, p.queries}, GroupSize{1024});
      EXPECT_EQ(plan.slice_count() > 1, is_sliced);
      poison(out);
      kernel.launch(plan, arguments);
      EXPECT_TRUE(all_close(out, expected, tolerance_for(p.dtype, 3e-6)))
          << to_string(plan);
    }
  }
};
METALLOID_ON_EVERY_DEVICE(MlxAttention);

TEST_P(MlxAttention, Float) {
  check({});
  check({.keys = 1});
}

TEST_P(MlxAttention, HalfCausal) {
  check({.dtype = DType::float16, .head_size = 128, .is_causal = true});
}

TEST_P(MlxAttention, BfloatMasked) {
  check({.dtype = DType::bfloat16, .head_size = 96, .has_mask = true});
}

TEST_P(MlxAttention, HeadSize256RunsOrNamesTheGroupLimit) {
  const Problem wide{.head_size = 256, .keys = 1025, .heads = 2};
  check(wide);
  const Kernel limited = kernel_for(wide, {.max_group_size = 896});
  EXPECT_TRUE(throws<LaunchError>(
      [&] { limited.plan(Groups{1}, GroupSize{1024}); }, {{}, 1024, 896}));
}

// A batch or head count of 65,536 is past CUDA's limit on y.
TEST_P(MlxAttention, ValuesOfOneGiveOneFor65536HeadsOrQueries) {
  const Problem p;
  const Kernel kernel = kernel_for(p, on_cpu() ? lowered() : DeviceOptions{});
  const uint64_t count = on_cpu() ? 4 : 65536;
  Random random(1);
  const Array queries = upload(random.floats(count * p.head_size));
  const Array keys = upload(random.floats(4 * p.head_size));
  const Array ones = upload(std::vector<float>(4 * p.head_size, 1));
  for (const Groups grid : {Groups{count}, Groups{1, count}}) {
    const Array out = poisoned<float>(queries.size());
    kernel.launch(kernel.plan(grid, GroupSize{1024}),
                  {queries, keys, ones, out, 1, 4, 0, p.head_size, 0,
                   p.head_size, 0.125});
    EXPECT_TRUE(all_close(out, 1.0, {.relative = 1e-6}));
  }
}

}  // namespace
}  // namespace metalloid::test
