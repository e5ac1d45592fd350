#include "ops/matmul/msl_product.h"

#include <algorithm>
#include <cstdlib>

#include "ops/kernels.h"
#include "ops/matrix_tuning.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

// kernels/product_job.h has the same two layouts.
struct Axis {
  uint64_t length = 1;
  int64_t a = 0;
  int64_t b = 0;
  int64_t out = 0;
};

struct ProductJob {
  int64_t a_origin;
  int64_t b_origin;
  int64_t out_origin;
  Axis rows;
  Axis columns;
  Axis depth;
  uint64_t batch_axes;
};

/// What a group, or a thread on its own, makes of the result.
struct Tile {
  uint64_t rows;
  uint64_t columns;

  /// For a group: the terms that it takes at a time, and its SIMD groups as a
  /// grid over the tile.
  uint64_t depth = 1;
  uint64_t simd_rows = 0;
  uint64_t simd_columns = 0;

  /// The file of a kernel that works in lines, if one makes the tile.
  std::string_view lines_file;

  uint64_t group_size() const { return simd_rows * simd_columns * simd_width; }

  /// Two stages of each operand, stored either way round.
  uint64_t memory_bytes(DType dtype) const {
    const auto padded = [&](uint64_t length) {
      return length * depth + std::max(length, depth) * row_padding;
    };
    return 2 * (padded(rows) + padded(columns)) * size_bytes(dtype);
  }
};

/// Nothing for matrices too small to repay the work of laying them out.
std::optional<Tile> tile_in_lines(const Product& product) {
  const uint64_t rows = product.rows();
  const uint64_t columns = product.columns();
  if (std::min(rows, columns) <= 4 && product.depth() >= 2 * line_length() &&
      column_stride(product.a) == 1 && row_stride(product.b) == 1) {
    const uint64_t few = std::min(rows, columns);
    return Tile{.rows = rows == few ? few : 4 / few,
                .columns = rows == few ? 4 / few : few,
                .lines_file = "cpu/matmul_dots.metal"};
  }
  if (columns >= 8 && rows * columns * product.depth() >= 4096) {
    return Tile{.rows = 192,
                .columns = 128,
                .depth = 128,
                .lines_file = "cpu/matmul_blocks.metal"};
  }
  return std::nullopt;
}

Tile tile_for(const Call& call, const Product& product,
              const MatrixTuning& tuning) {
  if (const auto tile = tile_in_lines(product);
      tile && uses_lines(call, tuning)) {
    return *tile;
  }
  const DType dtype = product.a.dtype();
  const Target target = call.device().info().target;
  const uint64_t shorter = std::min(product.rows(), product.columns());
  const auto fits = [&](const Tile& tile) {
    return may_use_simdgroups(call, tuning, tile.group_size(),
                              tile.memory_bytes(dtype));
  };
  constexpr Tile large = {128, 128, 32, 2, 2};
  constexpr Tile small = {64, 64, 16, 2, 2};
  if (shorter >= large.rows && dtype != DType::float32 && fits(large)) {
    return large;
  }
  if (shorter > 1 && product.rows() * product.columns() >= 256 && fits(small)) {
    return small;
  }
  // A CPU thread's sums fill its vector registers.
  const bool is_cpu = target == Target::cpu;
  return {is_cpu && product.rows() >= 4 ? 4U : 1U,
          is_cpu && product.columns() >= 8 ? 16U : 1U};
}

/// Threadgroup memory holds an operand the way round that its own memory does.
void describe_operand(const std::string& name, const Array& matrices,
                      Macros& macros) {
  const bool is_transposed =
      std::abs(row_stride(matrices)) == 1 && column_stride(matrices) != 1;
  const size_t axis = matrices.shape().size() - (is_transposed ? 2 : 1);
  macros.set(name + "_IS_TRANSPOSED", is_transposed)
      .set(name + "_PACK", pack_along(matrices, axis));
}

/// Innermost first. Never empty, since a buffer must not be.
Bytes bytes_of_axes(std::vector<Axis> axes) {
  std::ranges::reverse(axes);
  axes.emplace_back();
  const auto bytes = std::as_bytes(std::span(axes));
  return {{bytes.begin(), bytes.end()}};
}

}  // namespace

void multiply_in_msl(const Call& call, const Product& product,
                     const MatrixTuning& tuning) {
  const auto& [a, b, out] = product;
  const Tile tile = tile_for(call, product, tuning);
  const bool has_groups = tile.group_size() != 0;
  Macros macros;
  macros.set("ELEMENT", a.dtype())
      .set("RESULT", out.dtype())
      .set("TILE_ROWS", tile.rows)
      .set("TILE_COLUMNS", tile.columns);
  if (has_groups) {
    macros.set("TILE_DEPTH", tile.depth)
        .set("SIMD_ROWS", tile.simd_rows)
        .set("SIMD_COLUMNS", tile.simd_columns);
    describe_operand("A", a, macros);
    describe_operand("B", b, macros);
  }
  std::string_view file =
      has_groups ? "matmul_tiles.metal" : "matmul_threads.metal";
  if (!tile.lines_file.empty()) {
    file = tile.lines_file;
    macros.set("LINE", line_length()).set("TILE_DEPTH", tile.depth);
  }
  const Kernel kernel = kernel_for(call.device(), file, "multiply", macros);

  std::vector<Axis> batch;
  for (size_t axis = 0; axis < product.batch_axes(); ++axis) {
    batch.push_back({out.shape()[axis], a.strides()[axis], b.strides()[axis],
                     out.strides()[axis]});
  }
  const Span a_span = span_of(a);
  const Span b_span = span_of(b);
  const Span out_span = span_of(out);
  const ProductJob job = {
      a_span.origin,
      b_span.origin,
      out_span.origin,
      {product.rows(), row_stride(a), 0, row_stride(out)},
      {product.columns(), 0, column_stride(b), column_stride(out)},
      {product.depth(), column_stride(a), row_stride(b), 0},
      batch.size()};
  const uint64_t tiles = product.matrices() *
                         divide_rounding_up(product.rows(), tile.rows) *
                         divide_rounding_up(product.columns(), tile.columns);
  kernel.launch(has_groups
                    ? kernel.plan(Groups{tiles}, GroupSize{tile.group_size()})
                    : kernel.plan(Threads{tiles}),
                {a_span.memory, b_span.memory, out_span.memory, bytes_of(job),
                 bytes_of_axes(batch)},
                call.stream());
}

void add_parts(const Call& call, const Array& parts, const Array& out) {
  std::vector<Axis> axes;
  for (size_t axis = 0; axis < out.shape().size(); ++axis) {
    axes.push_back({.length = out.shape()[axis], .out = out.strides()[axis]});
  }
  const Span target = span_of(out);
  const Kernel kernel =
      kernel_for(call.device(), "add_parts.metal", "add_parts",
                 Macros().set("RESULT", out.dtype()));
  kernel.launch(kernel.plan(Threads{out.size()}),
                {parts, target.memory, bytes_of_axes(axes), axes.size(),
                 target.origin, parts.shape()[0], out.size()},
                call.stream());
}

}  // namespace metalloid::ops
