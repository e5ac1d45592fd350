#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "behaviour/flow_model.h"
#include "metalloid/dtype.h"

/// Typed expressions and variables for the flow model. The model has integer
/// arithmetic only: it holds a float as a multiple of 1 / `real_one`. Where MSL
/// would round or leave a result undefined, it throws std::logic_error.
namespace metalloid::test::flow {

inline constexpr int64_t real_one = 1 << 16;

bool is_real(DType type);
bool has_sign(DType type);

/// The bits of a floating type's significand.
int precision_of(DType type);

/// The type in which C++ computes `a + b`.
DType common_type(DType a, DType b);

/// A float is a multiple of 2^-fraction, and at most 2^whole in size.
struct Digits {
  int whole = 0;
  int fraction = 0;
};

/// What a variable of a floating type may hold. The product of two such
/// values is exact, and so is the sum of 32.
Digits stored_digits(DType type);

struct Expression : Computation {
  DType type = DType::uint32;

  /// Of the outermost operator; 0 for none. Text has no needless brackets, so
  /// that the front end has to find each operand's end.
  int looseness = 0;
  Digits digits;
};

/// Copies share their cells, as references do.
struct Variable {
  enum class Owner : uint8_t { thread, all };

  /// A length of 0 makes a scalar.
  Variable(std::string name, DType type, Owner owner = Owner::thread,
           uint32_t length = 0);

  int64_t& cell(int thread, int64_t index = 0) const;

  std::string name;
  DType type;
  Owner owner;
  uint32_t length;
  std::shared_ptr<std::vector<int64_t>> cells;
};

/// An expression that can be assigned to.
struct Place : Expression {
  Place(const Variable& scalar);
  Place(const Variable& array, const Expression& index);

  Variable variable;
  Computation index;
};

/// For a floating type, `value` counts quarters.
Expression literal(DType type, int64_t value);
Expression unsigned_literal(uint32_t value);

enum class Spelling : uint8_t { call, prefix, keyword };
Expression cast(DType type, const Expression& value,
                Spelling spelling = Spelling::call);

/// `value` itself if it has the type.
Expression as(DType type, const Expression& value);
Expression unary(char symbol, const Expression& value);
Expression binary(const Expression& a, std::string_view symbol,
                  const Expression& b);
Expression conditional(const Expression& test, const Expression& yes,
                       const Expression& no);

/// min, max, clamp, abs, floor, ceil, trunc, fma, select, popcount, clz or
/// mulhi. The result has the first argument's type.
Expression standard_call(std::string_view name,
                         const std::vector<Expression>& arguments);

/// A reduction, scan, vote or broadcast_first over the active lanes, by its
/// name: "simd_sum", "quad_max". "simd_ballot" gives a uint.
Expression across_lanes(std::string_view name, const Expression& value);

/// "simd_shuffle", or its _up, _down or _xor. The model gives 0 for an inactive
/// source, and a program must drop that value.
Expression shuffle(std::string_view name, const Expression& value,
                   const Expression& operand);

Condition holds(const Expression& test);

/// `symbol` is "=", or a compound one such as "+=".
Statement assign(const Place& target, std::string_view symbol,
                 const Expression& value);

/// The same effect under another text.
Statement spelled(std::string text, Statement statement);
Statement sequence(const std::vector<Statement>& statements);
Statement no_effect(std::string text);

}  // namespace metalloid::test::flow
