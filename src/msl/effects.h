#pragma once

#include <cstdint>
#include <unordered_map>

#include "msl/reach.h"

namespace metalloid::msl {

/// What running some code may do, through the functions that it calls too.
struct Effects {
  bool simd = false;
  bool barrier = false;
  bool atomic = false;

  /// A call that may change its caller's variables.
  bool mutation = false;

  Effects& operator|=(const Effects& other);
  bool operator==(const Effects&) const = default;
};

class EffectTable {
 public:
  /// Every lane takes part in an operation on simdgroup matrices, so a target
  /// that need not find its lanes may leave it out of all but overall().
  enum class Matrices : uint8_t { counted, left_out };

  /// `reference` is the kernel's `f` or `f<float>`.
  EffectTable(const Reach& reach, NodeSpan reference,
              Matrices matrices = Matrices::counted);

  Effects of(NodeSpan nodes) const;

  /// Of all the reached code.
  const Effects& overall() const { return overall_; }

 private:
  using Callers = std::unordered_map<std::string_view, NameSet>;

  Callers callers_in(const Reach& reach) const;
  Effects of_call(std::string_view name) const;
  Effects of_named_calls(NodeSpan nodes) const;
  void update(const Declaration& function, const NameSet& records);
  void note_template_arguments(NodeSpan all);
  void merge(Effects& into, Effects more);
  void pass_to_callers(const Callers& callers);

  const NameSet& library_functions_;
  Matrices matrices_;
  std::unordered_map<std::string_view, Effects> functions_;

  /// Of operators, constructors, lambdas and functions passed as values: any
  /// code may be calling them.
  Effects unnamed_;
  Effects overall_;

  /// Of functions that are template arguments outside any function, and the
  /// templates' parameters by which they may be called.
  Effects passed_;
  NameSet value_parameters_;
  bool has_changed_ = false;
};

/// Whether the braces at `index` are the body of a lambda.
bool is_lambda_body(NodeSpan nodes, size_t index);

}  // namespace metalloid::msl
