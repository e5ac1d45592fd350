#include <set>

#include "metalloid/linalg.h"
#include "ops/matmul/contraction.h"
#include "ops/matrix_checks.h"
#include "ops/matrix_tuning.h"
#include "ops/views.h"

namespace metalloid::ops {
namespace {

Array contracted(const Call& call, const Labelled& a, const Labelled& b,
                 const Shape& shape, const Labels& labels,
                 const MatrixTuning& tuning) {
  check_tuning(call, tuning);
  require_room(call, shape, a.array.dtype());
  Output output(call, "out", call.options().out, {shape, a.array.dtype()});
  Array target = output.result();
  if (target.size() == 0) {
    return target;
  }
  const bool has_terms = a.array.size() != 0 && b.array.size() != 0;
  const bool is_diagonal =
      std::set(labels.begin(), labels.end()).size() < labels.size();
  output.keep_off(a.array);
  output.keep_off(b.array);
  if (!has_terms || is_diagonal) {
    target = output.target();
    call.stream().fill_bytes(target, 0);
  } else if (overlap(target, a.array) || overlap(target, b.array)) {
    target = output.target();
  }
  if (has_terms) {
    contract(call, a, b, {target, labels}, tuning);
  }
  return output.finish();
}

Array product(const Call& call, const Subscripts& subscripts, const Array& a,
              const Array& b, const MatrixTuning& tuning) {
  require_alike(call, "a", a, "b", b);
  return contracted(call, {a, subscripts.a}, {b, subscripts.b},
                    result_shape(call, subscripts, a.shape(), b.shape()),
                    subscripts.out, tuning);
}

/// It is the product of `dy` and the other operand.
Array gradient(const Call& call, const Subscripts& subscripts, const Array& dy,
               const Array& a, const Array& b, Operand operand,
               const MatrixTuning& tuning) {
  require_alike(call, "a", a, "b", b);
  call.require("dy", dy, result_shape(call, subscripts, a.shape(), b.shape()),
               a.dtype());
  const Labelled given = {dy, subscripts.out};
  return operand == Operand::a ? contracted(call, given, {b, subscripts.b},
                                            a.shape(), subscripts.a, tuning)
                               : contracted(call, {a, subscripts.a}, given,
                                            b.shape(), subscripts.b, tuning);
}

}  // namespace

Array matmul(const Array& a, const Array& b, const Options& options,
             const MatrixTuning& tuning) {
  const Call call("matmul", "a", a, options);
  return product(call, matmul_subscripts(call, a.shape(), b.shape()), a, b,
                 tuning);
}

Array einsum(std::string_view subscripts, const Array& a, const Array& b,
             const Options& options, const MatrixTuning& tuning) {
  const Call call("einsum", "a", a, options);
  return product(call,
                 einsum_subscripts(call, subscripts, a.shape(), b.shape()), a,
                 b, tuning);
}

Array matmul_vjp(const Array& dy, const Array& a, const Array& b,
                 Operand operand, const Options& options,
                 const MatrixTuning& tuning) {
  const Call call("matmul_vjp", "a", a, options);
  return gradient(call, matmul_subscripts(call, a.shape(), b.shape()), dy, a, b,
                  operand, tuning);
}

Array einsum_vjp(std::string_view subscripts, const Array& dy, const Array& a,
                 const Array& b, Operand operand, const Options& options,
                 const MatrixTuning& tuning) {
  const Call call("einsum_vjp", "a", a, options);
  return gradient(call,
                  einsum_subscripts(call, subscripts, a.shape(), b.shape()), dy,
                  a, b, operand, tuning);
}

}  // namespace metalloid::ops
