#pragma once

#include "behaviour/random_scope.h"

namespace metalloid::test::flow {

/// Makes expressions that have no side effects, and on which the threads of
/// `spread` agree.
class RandomExpressions {
 public:
  RandomExpressions(Dice& dice, const Features& features, const Scope& scope,
                    Spread spread, int depth = 2)
      : dice_(&dice),
        features_(&features),
        scope_(&scope),
        flow_(scope.flow),
        spread_(spread),
        depth_(depth) {}

  /// A value that a variable of the type may hold.
  Expression storable(DType type) const;
  Expression integer() const;
  Expression test() const;

  /// A uint under `bound`.
  Expression below(const Expression& bound) const;

  /// An integer that is neither 0 nor -1.
  Expression divisor() const;

  /// The variable, or an element of it that may be used.
  Place place_in(const Known& variable) const;

  /// A SIMD operation. The scope's flow has to allow one.
  Expression cooperative(DType type) const;
  bool may_cooperate() const;

  /// `first` is given to the first parameter, if it is not null.
  Expression call(const Helper& helper, const Known* first = nullptr) const;

 private:
  RandomExpressions deeper() const;
  RandomExpressions varying() const;

  /// For an operand that only some threads may evaluate.
  RandomExpressions arm() const;

  Expression leaf(bool is_floating) const;
  Expression arithmetic() const;
  Expression standard_integer_call() const;
  Expression real(DType type) const;
  Expression tamed(const Expression& value) const;
  Expression random_cast(DType type, const Expression& value) const;
  Expression shuffled(DType type) const;
  std::optional<Expression> pure_call() const;

  Dice* dice_;
  const Features* features_;
  const Scope* scope_;
  Spread flow_;
  Spread spread_;
  int depth_;
};

DType random_type(Dice& dice);

}  // namespace metalloid::test::flow
