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

/// Sums over the labels that only this operand has.
Term without_own_labels(const Call& call, const Term& term, const Term& other,
                        const Term& out) {
  const Labels own = term.labels(
      [&](Label label) { return !other.has(label) && !out.has(label); });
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

}  // namespace

void contract(const Call& call, const Labelled& a, const Labelled& b,
              const Labelled& out, const MatrixTuning& tuning) {
  const Term result(out);
  Term left = without_own_labels(call, Term(a), Term(b), result);
  Term right = without_own_labels(call, Term(b), Term(a), result);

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

}  // namespace metalloid::ops
