#include "problem.h"

#include <algorithm>
#include <cmath>

namespace metalloid::test {
namespace {

constexpr int64_t ignored_label = -100;

double largest_finite(const Values& values) {
  double largest = 0;
  for (const double value : values) {
    largest =
        std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  }
  return largest;
}

std::vector<Array> results_of(RowOp op, const Problem& p, const Device& device,
                              const ops::Options& options) {
  const auto upload = [&](Values values, const Shape& shape) {
    const uint64_t size = values.size();
    // NaN lies on both sides, so that a read past either end shows.
    values.insert(values.begin(), 8 + p.offset, NAN);
    values.insert(values.end(), 8, NAN);
    return upload_as(device, values, p.dtype)
        .view({size}, {1}, 8 + p.offset)
        .reshape(shape);
  };
  const Array x = upload(p.x, {p.rows, p.columns});
  const Array dy = upload(p.dy, {p.rows, p.columns});
  const Array row_dy = upload(p.row_dy, {p.rows});
  const Array weight = upload(p.weight, {p.columns});
  const Array labels = device.array(p.labels);
  switch (op) {
    case RowOp::softmax:
      return {ops::softmax(x, -1, options)};
    case RowOp::logsumexp:
      return {ops::logsumexp(x, -1, options)};
    case RowOp::rms_norm:
      return {ops::rms_norm(x, weight, p.eps, options)};
    case RowOp::layer_norm:
      return {ops::layer_norm(x, weight, upload(p.bias, {p.columns}), p.eps,
                              options)};
    case RowOp::cross_entropy:
      return {ops::cross_entropy(x, labels, ignored_label, options)};
    case RowOp::softmax_vjp:
      return {ops::softmax_vjp(dy, x, -1, options)};
    case RowOp::logsumexp_vjp:
      return {ops::logsumexp_vjp(row_dy, x, -1, options)};
    case RowOp::cross_entropy_vjp:
      return {
          ops::cross_entropy_vjp(row_dy, x, labels, ignored_label, options)};
    case RowOp::rms_norm_vjp: {
      const auto [dx, dweight] =
          ops::rms_norm_vjp(dy, x, weight, p.eps, options);
      return {dx, dweight};
    }
    case RowOp::layer_norm_vjp: {
      const auto [dx, dweight, dbias] =
          ops::layer_norm_vjp(dy, x, weight, p.eps, options);
      return {dx, dweight, dbias};
    }
    case RowOp::sum:
      return {ops::sum(x, -1, options)};
    case RowOp::prod:
      return {ops::prod(x, -1, options)};
    case RowOp::max:
      return {ops::max(x, -1, options)};
    case RowOp::min:
      return {ops::min(x, -1, options)};
  }
  return {};
}

void expect_norm(const Problem& p, const Values& x, bool centres,
                 Expected& out) {
  Values y = reference::normalize(x, centres, p.eps).values;
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = y[i] * p.weight[i] + (centres ? p.bias[i] : 0);
  }
  out.add_row(y, 1);
}

void expect_norm_gradients(const Problem& p, uint64_t row, bool centres,
                           std::vector<Expected>& out) {
  const auto normal = reference::normalize(p.row_of(p.x, row), centres, p.eps);
  Values gradient = p.row_of(p.dy, row);
  out.resize(centres ? 3 : 2, {Values(p.columns), Values(p.columns)});
  for (size_t i = 0; i < p.columns; ++i) {
    out[1].values[i] += gradient[i] * normal.values[i];
    out[1].sizes[i] += std::abs(gradient[i]);
    if (centres) {
      out[2].values[i] += gradient[i];
      out[2].sizes[i] += std::abs(gradient[i]);
    }
    gradient[i] *= p.weight[i];
  }
  out[0].add_row(reference::norm_vjp(gradient, normal, centres),
                 normal.inverse_deviation);
}

void expect_shares(const Values& x, double dy, std::optional<int64_t> label,
                   Expected& out) {
  Values dx = reference::softmax(x);
  for (size_t i = 0; i < dx.size(); ++i) {
    const double share = dx[i] - (label == static_cast<int64_t>(i) ? 1 : 0);
    out.add(label == ignored_label ? 0 : share * dy,
            std::max(dx[i], std::abs(share)));
  }
}

void expect_row(RowOp op, const Problem& p, uint64_t row,
                std::vector<Expected>& all) {
  const Values x = p.row_of(p.x, row);
  const int64_t label = p.labels[row];
  Expected& out = all[0];
  switch (op) {
    case RowOp::softmax:
      return expect_shares(x, 1, {}, out);
    case RowOp::logsumexp_vjp:
      return expect_shares(x, p.row_dy[row], {}, out);
    case RowOp::cross_entropy_vjp:
      return expect_shares(x, p.row_dy[row], label, out);
    case RowOp::logsumexp:
      return out.add(reference::logsumexp(x), 1);
    case RowOp::cross_entropy: {
      Values relative = x;
      const double peak = reference::max(x);
      for (double& value : relative) {
        value -= std::isfinite(peak) ? peak : 0;
      }
      return out.add(label == ignored_label
                         ? 0
                         : reference::logsumexp(relative) - relative[label],
                     1);
    }
    case RowOp::rms_norm:
    case RowOp::layer_norm:
      return expect_norm(p, x, op == RowOp::layer_norm, out);
    case RowOp::softmax_vjp:
      return out.add_row(reference::softmax_vjp(p.row_of(p.dy, row), x),
                         largest_finite(x) * std::sqrt(x.size()));
    case RowOp::rms_norm_vjp:
    case RowOp::layer_norm_vjp:
      return expect_norm_gradients(p, row, op == RowOp::layer_norm_vjp, all);
    case RowOp::sum:
      return out.add(reference::sum(x), reference::sum_of_magnitudes(x) / 16);
    case RowOp::prod:
      return out.add(reference::prod(x), std::abs(reference::prod(x)));
    case RowOp::max:
      return out.add(reference::max(x), 0);
    case RowOp::min:
      return out.add(reference::min(x), 0);
  }
}

}  // namespace

std::vector<RowOp> all_row_ops() {
  std::vector<RowOp> all;
  for (int op = 0; op <= static_cast<int>(RowOp::min); ++op) {
    all.push_back(static_cast<RowOp>(op));
  }
  return all;
}

void Expected::add(double value, double size) {
  values.push_back(value);
  sizes.push_back(size);
}

void Expected::add_row(const Values& row, double least_size) {
  const double size = std::max(largest_finite(row), least_size);
  for (const double value : row) {
    add(value, size);
  }
}

testing::AssertionResult agrees(const Array& actual, const Expected& expected) {
  const Values values = to_doubles(actual);
  if (values.size() != expected.values.size()) {
    return testing::AssertionFailure() << "shape " << to_string(actual.shape());
  }
  const DType dtype = actual.dtype();
  const double smallest = dtype == DType::float16 ? 0x1p-24 : 0x1p-126;
  for (size_t i = 0; i < values.size(); ++i) {
    const double wanted = expected.values[i];
    const Tolerance tolerance = {epsilon_of(dtype) / 2 + 0x1p-22,
                                 1e-5 * expected.sizes[i] + smallest};
    const bool is_same = std::isnan(wanted)
                             ? std::isnan(values[i])
                             : values[i] == rounded_to(dtype, wanted);
    if (!is_same && !is_close(values[i], wanted, tolerance)) {
      return testing::AssertionFailure()
             << "[" << i << "] of " << to_string(actual.shape()) << " is "
             << values[i] << ", expected " << wanted;
    }
  }
  return testing::AssertionSuccess();
}

Problem::Problem(Values values, uint64_t width, DType type)
    : rows(values.size() / width),
      columns(width),
      dtype(type),
      x(std::move(values)) {
  for (double& value : x) {
    value = rounded_to(dtype, value);
  }
  Random random(x.size());
  dy = random.reals(x.size(), dtype);
  row_dy = random.reals(rows, dtype);
  weight = random.reals(columns, dtype, 0.5, 1.5);
  bias = random.reals(columns, dtype);
  labels = random.integers<int64_t>(rows, columns);
  for (uint64_t row = 0; row + 2 < rows; row += 7) {
    labels[row] = static_cast<int64_t>(columns) - 1;
    labels[row + 1] = 0;
    labels[row + 2] = ignored_label;
  }
}

Problem Problem::random(uint64_t rows, uint64_t width, DType type) {
  // The mean logarithm of the magnitudes is near 0, which keeps products
  // finite.
  return {Random(width).reals(rows * width, type, -2.718, 2.718), width, type};
}

Values Problem::row_of(const Values& matrix, uint64_t row) const {
  const auto first = matrix.begin() + static_cast<ptrdiff_t>(row * columns);
  return {first, first + static_cast<ptrdiff_t>(columns)};
}

ops::Options poisoning(const Device& device) {
  return {.allocate = [device](const Shape& shape, DType dtype) {
    return poisoned(device, shape, dtype);
  }};
}

testing::AssertionResult is_right(RowOp op, const Problem& problem,
                                  const Device& device,
                                  const ops::Tuning& tuning) {
  ops::Options options = poisoning(device);
  options.tuning = tuning;
  const std::vector<Array> results = results_of(op, problem, device, options);
  const std::vector<Array> again = results_of(op, problem, device, options);
  std::vector<Expected> expected(1);
  for (uint64_t row = 0; row < problem.rows; ++row) {
    expect_row(op, problem, row, expected);
  }
  for (size_t index = 0; index < expected.size(); ++index) {
    auto outcome = agrees(results.at(index), expected[index]);
    if (outcome) {
      outcome = all_equal(
          again.at(index).reinterpret(DType::uint16),
          results[index].reinterpret(DType::uint16).to_vector<uint16_t>());
    }
    if (!outcome) {
      return outcome << "; result " << index << " of RowOp "
                     << static_cast<int>(op) << " in " << name_of(problem.dtype)
                     << ", " << problem.columns << " columns";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace metalloid::test
