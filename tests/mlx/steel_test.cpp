// MLX's GEMM and attention on simdgroup matrices, which it calls "steel".
#include <array>
#include <cmath>
#include <numeric>

#include "mlx/mlx_fixture.h"

namespace metalloid::test {
namespace {

constexpr std::string_view gemm_source = R"(
#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/gemm/gemm.h"
#include "mlx/backend/metal/kernels/steel/gemm/kernels/steel_gemm_fused.h"

instantiate_kernel("product", gemm, ELEMENT, 32, 32, 16, 2, 2, false, TRANSPOSE_B, float)
)";

constexpr std::string_view attention_source = R"(
#include "mlx/backend/metal/kernels/utils.h"
#include "mlx/backend/metal/kernels/steel/attn/kernels/steel_attention.h"

instantiate_kernel("attend", attention, ELEMENT, 32, 16, 64, 64, 4, 1, bool, float)
)";

// The layouts of MLX's GEMMParams and AttnParams.
struct GemmParameters {
  int m, n, k;
  int a_pitch, b_pitch, out_pitch;
  int tiles_across, tiles_down;
  int64_t a_step, b_step, out_step;
  int swizzle_log, whole_depth_tiles, batch_axes;
};

struct AttentionParameters {
  int batch, heads, dim, queries, keys, heads_per_key_head;
  float scale;
  int query_tiles, key_tiles, whole_query_tiles, whole_key_tiles;
  int last_queries, last_keys, causal_offset;
  std::array<int64_t, 3> q_strides, k_strides, v_strides, out_strides;
};

class MlxSteel : public MlxTest {
 protected:
  void check_gemm(DType dtype, bool transposes_b) {
    constexpr int batch = 3, m = 70, n = 45, k = 37;
    CompileOptions options = mlx_options(dtype);
    options.defines["TRANSPOSE_B"] = transposes_b ? "true" : "false";
    for (const char* name : {"has_batch", "use_out_source", "do_axpby",
                             "align_M", "align_N", "align_K"}) {
      options.constants[name] = {false};
    }
    const Kernel kernel =
        compile(gemm_source, options, lowered()).kernel("product");
    Random random(1);
    const auto a = random.reals(batch * m * k, dtype);
    const auto b = random.reals(batch * k * n, dtype);
    std::vector<double> expected(batch * m * n);
    for (int i = 0; i < batch * m * n; ++i) {
      for (int j = 0; j < k; ++j) {
        expected[i] += a[i / n * k + j] *
                       b[i / n / m * k * n +
                         (transposes_b ? i % n * k + j : j * n + i % n)];
      }
    }
    const GemmParameters parameters = {
        m,     n, k,      k, transposes_b ? k : n, n, 2, 3, m * k, k * n,
        m * n, 0, k / 16, 1};
    const Array out = poisoned({expected.size()}, dtype);
    kernel.launch(kernel.plan(Groups{2, 3, batch}, GroupSize{32, 2, 2}),
                  {upload_as(device(), a, dtype), upload_as(device(), b, dtype),
                   out, bytes_of(parameters)});
    EXPECT_TRUE(all_close(out, expected, tolerance_for(dtype, 3e-6)));
  }
};
METALLOID_ON_EVERY_DEVICE(MlxSteel);

TEST_P(MlxSteel, FloatGemm) { check_gemm(DType::float32, false); }

TEST_P(MlxSteel, HalfGemmWithATranspose) { check_gemm(DType::float16, true); }

TEST_P(MlxSteel, BfloatCausalAttention) {
  constexpr DType dtype = DType::bfloat16;
  constexpr int heads = 4, dim = 64, queries = 40, keys = 55;
  CompileOptions options = mlx_options(dtype);
  options.constants = {{"do_causal", {true}}, {"window_size", {0}}};
  for (const char* name :
       {"align_Q", "align_K", "has_mask", "has_sinks", "save_lse"}) {
    options.constants[name] = {false};
  }
  const Kernel kernel =
      compile(attention_source, options, lowered()).kernel("attend");
  Random random(2);
  const auto q = random.reals(heads * queries * dim, dtype, -2, 2);
  const auto k = random.reals(heads / 2 * keys * dim, dtype, -2, 2);
  const auto v = random.reals(k.size(), dtype);
  std::vector<double> expected(q.size());
  for (int row = 0; row < heads * queries; ++row) {
    const int first = row / queries / 2 * keys;
    std::vector<double> weights(row % queries + keys - queries + 1);
    double total = 0;
    for (size_t j = 0; j < weights.size(); ++j) {
      const double score = std::inner_product(
          &q[row * dim], &q[row * dim] + dim, &k[(first + j) * dim], 0.0);
      total += weights[j] = std::exp(score / 8);
    }
    for (size_t j = 0; j < weights.size() * dim; ++j) {
      expected[row * dim + j % dim] +=
          weights[j / dim] / total * v[first * dim + j];
    }
  }
  const std::array<int64_t, 3> by_query = {0, queries * dim, dim};
  const std::array<int64_t, 3> by_key = {0, keys * dim, dim};
  const AttentionParameters parameters = {1,         heads,
                                          dim,       queries,
                                          keys,      2,
                                          0.125F,    2,
                                          4,         1,
                                          3,         queries % 32,
                                          keys % 16, keys - queries,
                                          by_query,  by_key,
                                          by_key,    by_query};
  const Array out = poisoned({q.size()}, dtype);
  kernel.launch(kernel.plan(Groups{2, heads}, GroupSize{32, 4}),
                {upload_as(device(), q, dtype), upload_as(device(), k, dtype),
                 upload_as(device(), v, dtype), out, bytes_of(parameters)});
  EXPECT_TRUE(all_close(out, expected, tolerance_for(dtype, 3e-6)));
}

}  // namespace
}  // namespace metalloid::test
