#include "ops/matmul/contraction.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include "ops/matmul/product.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

/// An array by its labels, without diagonals or axes of length 1.
class Term {
 public:
  explicit Term(const Labelled& given) : array_(given.array) {
    for (size_t axis = 0; axis < given.labels.size(); ++axis) {
      if (array_.shape()[axis] > 1) {
        Step& step = steps_[given.labels[axis]];
        step = {array_.shape()[axis], step.stride + array_.strides()[axis]};
      }
    }
  }

  const Array& array() const { return array_; }
  bool has(Label label) const { return steps_.contains(label); }
  uint64_t length(Label label) const { return steps_.at(label).length; }
  int64_t stride(Label label) const {
    return has(label) ? steps_.at(label).stride : 0;
  }

  /// Those that pass the test, outermost in memory first.
  template <class Test>
  Labels labels(const Test& test) const {
    Labels result;
    for (const auto& [label, step] : steps_) {
      if (test(label)) {
        result.push_back(label);
      }
    }
    std::ranges::sort(result, {}, [&](Label label) {
      return std::pair(-std::abs(stride(label)), label);
    });
    return result;
  }

  Array view(const Labels& order) const {
    Shape shape;
    Strides strides;
    for (const Label label : order) {
      shape.push_back(length(label));
      strides.push_back(stride(label));
    }
    return array_.view(shape, strides);
  }

  Labels labels_but(const Labels& others) const {
    return labels(
        [&](Label label) { return std::ranges::count(others, label) == 0; });
  }

  /// The same values, with these labels as good as one axis. It is a copy if
  /// their strides do not allow that.
  Term joining(const Call& call, const Labels& run) const {
    const auto is_apart = [&](Label outer, Label inner) {
      return stride(outer) !=
             stride(inner) * static_cast<int64_t>(length(inner));
    };
    if (std::ranges::adjacent_find(run, is_apart) == run.end()) {
      return *this;
    }
    Labels order = labels_but(run);
    order.insert(order.end(), run.begin(), run.end());
    return Term({contiguous(call, view(order)), order});
  }

 private:
  struct Step {
    uint64_t length = 1;
    int64_t stride = 0;
  };

  Array array_;
  std::map<Label, Step> steps_;
};

/// Those that only this operand has, and that are summed.
Labels own_labels(const Term& term, const Term& other, const Term& out) {
  return term.labels(
      [&](Label label) { return !other.has(label) && !out.has(label); });
}

/// For float32.
Term summed_over(const Call& call, const Term& term, const Labels& own) {
  if (own.empty()) {
    return term;
  }
  const Term joined = term.joining(call, own);
  const Labels kept = term.labels_but(own);
  const Array outer = joined.view(kept);
  Shape shape = outer.shape();
  Strides strides = outer.strides();
  shape.push_back(term.view(own).size());
  strides.push_back(joined.stride(own.back()));
  const Options options = {.out = call.scratch(outer.shape(), outer.dtype()),
                           .stream = call.stream()};
  return Term({sum(outer.view(shape, strides), -1, options), kept});
}

struct JointAxis {
  uint64_t length = 1;
  int64_t a = 0;
  int64_t b = 0;
  int64_t out = 0;
};

/// Neighbours that every array steps over evenly become one.
std::vector<JointAxis> result_axes(const Term& a, const Term& b,
                                   const Term& out) {
  std::vector<JointAxis> axes;
  for (const Label label : out.labels_but({})) {
    JointAxis axis = {out.length(label), a.stride(label), b.stride(label),
                      out.stride(label)};
    const auto length = static_cast<int64_t>(axis.length);
    if (!axes.empty() && axes.back().a == axis.a * length &&
        axes.back().b == axis.b * length &&
        axes.back().out == axis.out * length) {
      axis.length *= axes.back().length;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  return axes;
}

/// Takes out the best axis that the `other` operand does not move along: one
/// with neighbouring elements, since a library needs that, or else the longest.
JointAxis take_matrix_axis(std::vector<JointAxis>& axes,
                           int64_t JointAxis::* own,
                           int64_t JointAxis::* other) {
  const auto best =
      std::ranges::max_element(axes, {}, [&](const JointAxis& axis) {
        return std::tuple(axis.*other == 0, axis.*own != 0, axis.out == 1,
                          axis.*own == 1, axis.length);
      });
  if (best == axes.end() || (*best).*other != 0) {
    return {};
  }
  const JointAxis taken = *best;
  axes.erase(best);
  return taken;
}

Array view_along(const Term& term, int64_t JointAxis::* stride,
                 std::vector<JointAxis> axes, const JointAxis& rows,
                 const JointAxis& columns) {
  axes.insert(axes.end(), {rows, columns});
  Shape shape;
  Strides strides;
  for (const JointAxis& axis : axes) {
    shape.push_back(axis.length);
    strides.push_back(axis.*stride);
  }
  return term.array().view(shape, strides);
}

/// Every summed label is in both operands.
void multiply_terms(const Call& call, Term left, Term right, const Term& result,
                    const MatrixTuning& tuning) {
  // In the larger operand's order, so that it is the smaller that is copied.
  const Labels summed =
      (left.array().size() < right.array().size() ? right : left)
          .labels([&](Label label) { return !result.has(label); });
  left = left.joining(call, summed);
  right = right.joining(call, summed);
  const JointAxis depth =
      summed.empty()
          ? JointAxis{}
          : JointAxis{left.view(summed).size(), left.stride(summed.back()),
                      right.stride(summed.back())};

  std::vector<JointAxis> batch = result_axes(left, right, result);
  const JointAxis columns =
      take_matrix_axis(batch, &JointAxis::b, &JointAxis::a);
  const JointAxis rows = take_matrix_axis(batch, &JointAxis::a, &JointAxis::b);
  multiply(call,
           {view_along(left, &JointAxis::a, batch, rows, depth),
            view_along(right, &JointAxis::b, batch, depth, columns),
            view_along(result, &JointAxis::out, batch, rows, columns)},
           tuning);
}

/// A 16-bit operand in float32, summed over these labels. That sum is its
/// product with ones, which spares a wide copy of the whole.
Term widened(const Call& call, const Term& term, const Labels& own,
             const MatrixTuning& tuning) {
  const Labels kept = term.labels_but(own);
  const Array wide = call.scratch(term.view(kept).shape(), DType::float32);
  if (own.empty()) {
    copy_view(call, term.view(kept), wide);
    return Term({wide, kept});
  }
  const Array bytes = call.scratch({}, DType::uint8);
  const Array one = call.scratch({}, term.array().dtype());
  call.stream().fill_bytes(bytes, 1);
  copy_view(call, bytes, one);
  const Array ones = one.view(term.view(own).shape(), Strides(own.size()));
  Term sums({wide, kept});
  multiply_terms(call, term, Term({ones, own}), sums, tuning);
  return sums;
}

}  // namespace

void contract(const Call& call, const Labelled& a, const Labelled& b,
              const Labelled& out, const MatrixTuning& tuning) {
  const Term left(a);
  const Term right(b);
  const Term result(out);
  const Labels left_own = own_labels(left, right, result);
  const Labels right_own = own_labels(right, left, result);
  if (a.array.dtype() == DType::float32 ||
      (left_own.empty() && right_own.empty())) {
    multiply_terms(call, summed_over(call, left, left_own),
                   summed_over(call, right, right_own), result, tuning);
    return;
  }
  // A sum that is only a factor must not be rounded, or overflow, on the way.
  const Labels order = result.labels_but({});
  const Array wide = call.scratch(result.view(order).shape(), DType::float32);
  multiply_terms(call, widened(call, left, left_own, tuning),
                 widened(call, right, right_own, tuning), Term({wide, order}),
                 tuning);
  copy_view(call, wide, result.view(order));
}

}  // namespace metalloid::ops
