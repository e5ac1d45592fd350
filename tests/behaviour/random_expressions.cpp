#include "behaviour/random_expressions.h"

#include <algorithm>

#include "base/format.h"

// Each draw has a statement of its own, or stands in braces: compilers evaluate
// a call's arguments in different orders, and a seed must mean one program.
namespace metalloid::test::flow {
namespace {

using enum DType;

DType random_integer_type(Dice& dice) {
  return dice.pick({uint32, uint32, uint32, uint32, int32, int32, uint64, int64,
                    uint16, int16, uint8, int8});
}

Expression random_literal(Dice& dice) {
  switch (dice.between(0, 5)) {
    case 0:
      return unsigned_literal(dice.bits());
    case 1:
      return unsigned_literal(dice.pick({0U, 1U, 1U << 31, ~0U, 255U, 32U}));
    case 2:
      return literal(uint64, static_cast<int64_t>(dice.bits()));
    default:
      return literal(int32, static_cast<int64_t>(dice.between(0, 48)) - 8);
  }
}

bool is_exact(const Expression& value) {
  return value.digits.fraction <= 8 &&
         value.digits.whole + value.digits.fraction <= precision_of(value.type);
}

}  // namespace

DType random_type(Dice& dice) {
  return dice.one_in(3)
             ? dice.pick({float32, float32, float32, float16, boolean})
             : random_integer_type(dice);
}

RandomExpressions RandomExpressions::deeper() const {
  RandomExpressions inner = *this;
  --inner.depth_;
  return inner;
}

RandomExpressions RandomExpressions::varying() const {
  RandomExpressions inner = deeper();
  inner.spread_ = Spread::thread;
  return inner;
}

RandomExpressions RandomExpressions::arm() const {
  RandomExpressions inner = deeper();
  inner.flow_ = std::max(flow_, spread_);
  return inner;
}

Expression RandomExpressions::random_cast(DType type,
                                          const Expression& value) const {
  using enum Spelling;
  return value.type == type
             ? value
             : cast(type, value, dice_->pick({call, call, prefix, keyword}));
}

Expression RandomExpressions::storable(DType type) const {
  if (is_real(type)) {
    return tamed(real(type));
  }
  return type == boolean ? test() : random_cast(type, integer());
}

Expression RandomExpressions::below(const Expression& bound) const {
  return binary(storable(uint32), "%", bound);
}

Expression RandomExpressions::divisor() const {
  if (dice_->one_in(2)) {
    return literal(int32, dice_->pick({2, 3, 7, 16, -5, 1000}));
  }
  return binary(binary(integer(), "&", literal(int32, 63)), "+",
                literal(int32, 1));
}

Place RandomExpressions::place_in(const Known& variable) const {
  if (variable.length == 0) {
    return {variable};
  }
  if (variable.own_index) {
    return {variable, *variable.own_index};
  }
  if (!variable.filled && (depth_ < 0 || dice_->one_in(3))) {
    return {variable, literal(int32, dice_->between(0, variable.length - 1))};
  }
  return {variable, deeper().below(variable.filled.value_or(
                        unsigned_literal(variable.length)))};
}

Expression RandomExpressions::leaf(bool is_floating) const {
  std::vector<const Known*> choices;
  for (const Known& variable : scope_->variables) {
    if (is_real(variable.type) == is_floating && variable.spread <= spread_ &&
        (depth_ >= 0 || !variable.filled)) {
      // Constants would otherwise crowd out the values that vary.
      const int weight = 1 + (variable.spread == spread_ ? 2 : 0) +
                         (variable.is_local || variable.filled ? 3 : 0);
      choices.insert(choices.end(), weight, &variable);
    }
  }
  if (!choices.empty() && !dice_->one_in(8)) {
    return place_in(*dice_->pick(choices));
  }
  return is_floating ? literal(float32,
                               static_cast<int64_t>(dice_->between(0, 60)) - 30)
                     : random_literal(*dice_);
}

Expression RandomExpressions::arithmetic() const {
  const std::string_view symbol = dice_->pick({"+", "+", "-", "*"});
  const Expression a = deeper().integer();
  const Expression b = deeper().integer();
  const DType type = common_type(a.type, b.type);
  if (!has_sign(type)) {
    return binary(a, symbol, b);
  }
  if (dice_->one_in(2)) {
    return binary(random_cast(type == int64 ? uint64 : uint32, a), symbol, b);
  }
  // Signed operands have half the result's width, and so cannot overflow it.
  return type == int64 ? binary(cast(int64, as(int32, a)), symbol, as(int32, b))
                       : binary(as(int16, a), symbol, as(int16, b));
}

Expression RandomExpressions::standard_integer_call() const {
  const RandomExpressions inner = deeper();
  const DType type = random_integer_type(*dice_);
  const std::string_view name =
      dice_->pick({"min", "max", "select", "abs", "popcount", "clz", "mulhi"});
  if (name == "min" || name == "max") {
    return standard_call(name, {inner.storable(type), inner.storable(type)});
  }
  if (name == "select") {
    return standard_call(
        name, {inner.storable(type), inner.storable(type), inner.test()});
  }
  if (name == "abs") {
    return standard_call(name, {cast(int32, inner.storable(int16))});
  }
  if (name == "mulhi") {
    return standard_call(name,
                         {inner.storable(uint32), inner.storable(uint32)});
  }
  return standard_call(name, {inner.storable(uint32)});
}

Expression RandomExpressions::integer() const {
  if (depth_ <= 0) {
    return leaf(false);
  }
  const RandomExpressions inner = deeper();
  switch (dice_->between(0, 13)) {
    case 0:
    case 1:
    case 2:
      return arithmetic();
    case 3: {
      const Expression a = inner.integer();
      const std::string_view symbol = dice_->pick({"^", "^", "&", "|"});
      return binary(a, symbol, inner.integer());
    }
    case 4: {
      const Expression a = inner.integer();
      const std::string_view symbol = dice_->pick({"/", "%"});
      return binary(a, symbol, inner.divisor());
    }
    case 5: {
      const Expression a = inner.integer();
      const bool is_left =
          !has_sign(common_type(a.type, a.type)) && dice_->one_in(2);
      return binary(a, is_left ? "<<" : ">>", inner.integer());
    }
    case 6: {
      const Expression a = inner.integer();
      const bool may_negate = a.type != int32 && a.type != int64;
      return unary(may_negate && dice_->one_in(2) ? '-' : '~', a);
    }
    case 7: {
      const Expression condition = inner.test();
      const Expression yes = arm().integer();
      return conditional(condition, yes, arm().integer());
    }
    case 8:
      return standard_integer_call();
    case 9:
      return random_cast(int32, real(dice_->pick({float32, float32, float16})));
    case 10:
      return may_cooperate() ? cooperative(dice_->pick({uint32, int32, uint16}))
                             : inner.storable(random_integer_type(*dice_));
    case 11:
      if (const auto result = pure_call()) {
        return *result;
      }
      return test();
    default:
      return leaf(false);
  }
}

Expression RandomExpressions::test() const {
  const RandomExpressions inner = deeper();
  const uint64_t kind = dice_->between(depth_ > 0 ? 0 : 3, 8);
  if (kind == 0) {
    const Expression a = inner.test();
    const std::string_view symbol = dice_->pick({"&&", "||"});
    return binary(a, symbol, arm().test());
  }
  if (kind == 1) {
    return unary('!', inner.test());
  }
  if (kind == 2 && may_cooperate() && features_->rare_simd_operations) {
    const std::string_view name = dice_->pick({"simd_any", "simd_all"});
    return across_lanes(name, varying().test());
  }
  const std::string_view symbol =
      dice_->pick({"<", "<", ">", "<=", ">=", "!=", "=="});
  if (kind == 3) {
    const Expression a = inner.real(float32);
    return binary(a, symbol, inner.real(float32));
  }
  if (kind == 4) {
    const Expression a = inner.integer();
    return binary(a, symbol, inner.integer());
  }
  const Expression a = inner.below(unsigned_literal(dice_->between(3, 5)));
  return binary(a, symbol, unsigned_literal(dice_->between(1, 2)));
}

Expression RandomExpressions::tamed(const Expression& value) const {
  const DType type = value.type;
  const Digits stored = stored_digits(type);
  Expression result = value;
  const int64_t quarters = 4 << stored.whole;
  if (value.digits.fraction > stored.fraction ||
      (value.digits.whole > stored.whole && dice_->one_in(2))) {
    const Expression count =
        random_cast(int32, binary(value, "*", literal(type, 16)));
    result = binary(cast(type, binary(count, "%", literal(int32, quarters))),
                    "/", literal(type, 16));
  } else if (value.digits.whole > stored.whole) {
    result = standard_call(
        "clamp", {value, literal(type, -quarters), literal(type, quarters)});
  }
  result.digits = stored;
  return result;
}

Expression RandomExpressions::real(DType type) const {
  const RandomExpressions inner = deeper();
  switch (depth_ <= 0 ? 0 : dice_->between(0, 8)) {
    case 0: {
      // A half has the bits for any stored float.
      return random_cast(type, leaf(true));
    }
    case 1: {
      Expression result = random_cast(type, inner.storable(int8));
      result.digits = {7, 0};
      return result;
    }
    case 2: {
      const std::string_view name =
          dice_->pick({"abs", "floor", "ceil", "trunc"});
      return standard_call(name, {inner.real(type)});
    }
    case 3: {
      const Expression condition = inner.test();
      const Expression yes = arm().storable(type);
      return conditional(condition, yes, arm().storable(type));
    }
    case 4: {
      const std::string_view name = dice_->pick({"min", "max", "fma"});
      std::vector arguments{inner.storable(type), inner.storable(type)};
      if (name == "fma") {
        arguments.push_back(inner.storable(type));
      }
      return standard_call(name, arguments);
    }
    case 5:
      return may_cooperate() ? cooperative(type) : unary('-', inner.real(type));
    default: {
      const std::string_view symbol = dice_->pick({"+", "-", "*"});
      const Expression a = inner.real(type);
      const Expression b = inner.real(type);
      if (is_exact(binary(a, symbol, b))) {
        return binary(a, symbol, b);
      }
      const Expression left = tamed(a);
      return binary(left, symbol, tamed(b));
    }
  }
}

bool RandomExpressions::may_cooperate() const {
  return features_->simd_flow && flow_ <= *features_->simd_flow &&
         spread_ >= std::max(flow_, Spread::simdgroup);
}

Expression RandomExpressions::shuffled(DType type) const {
  const Place lane = scope_->named("lane");
  const Expression value = varying().storable(type);
  const auto [name, symbol] = dice_->pick<std::pair<const char*, const char*>>(
      {{"simd_shuffle", "*"},
       {"simd_shuffle_xor", "^"},
       {"simd_shuffle_up", "-"},
       {"simd_shuffle_down", "+"}});
  Expression operand = unsigned_literal(dice_->pick({1, 2, 3, 8, 16, 31}));
  Expression source = binary(lane, symbol, operand);
  if (*symbol == '*') {
    operand = source = binary(source, "%", unsigned_literal(32));
  }
  Expression is_active =
      binary(binary(binary(scope_->named("tid"), "-", lane), "+", source), "<",
             scope_->named("size"));
  if (features_->simd_flow == Spread::thread || features_->early_exits) {
    const Expression lanes =
        across_lanes("simd_ballot", binary(lane, "<", unsigned_literal(32)));
    is_active = cast(
        boolean, binary(binary(lanes, ">>", source), "&", unsigned_literal(1)));
  }
  Expression zero = cast(type, unsigned_literal(0));
  zero.digits = {};
  return standard_call("select",
                       {zero, shuffle(name, value, operand), is_active});
}

Expression RandomExpressions::cooperative(DType type) const {
  const bool may_vary = spread_ == Spread::thread;
  if (may_vary && dice_->one_in(3)) {
    return shuffled(type);
  }
  std::vector<std::string> names = {"simd_sum", "simd_sum", "simd_min",
                                    "simd_max"};
  if (features_->rare_simd_operations) {
    names.emplace_back("simd_broadcast_first");
    if (!is_real(type)) {
      names.insert(names.end(), {"simd_xor", "simd_or", "simd_and"});
    }
    if (type == uint32) {
      names.insert(names.end(), {"simd_ballot", "simd_product"});
    }
    if (may_vary) {
      names.insert(names.end(),
                   {"simd_prefix_inclusive_sum", "simd_prefix_exclusive_sum",
                    "quad_sum", "quad_max"});
    }
  }
  const std::string name = dice_->pick(names);
  if (name == "simd_ballot") {
    return across_lanes(name, varying().test());
  }
  const bool could_overflow = type == int32 && name.ends_with("sum");
  return across_lanes(
      name, as(type, varying().storable(could_overflow ? int16 : type)));
}

std::optional<Expression> RandomExpressions::pure_call() const {
  for (const Helper* helper : scope_->helpers) {
    if (!helper->has_effects && flow_ <= helper->flow &&
        spread_ == Spread::thread) {
      return call(*helper);
    }
  }
  return std::nullopt;
}

Expression RandomExpressions::call(const Helper& helper,
                                   const Known* first) const {
  std::vector<Expression> arguments;
  std::string list;
  for (const Known& parameter : helper.parameters) {
    RandomExpressions inner = deeper();
    inner.spread_ = parameter.spread;
    arguments.push_back(first != nullptr && arguments.empty()
                            ? Place(*first)
                            : inner.storable(parameter.type));
    list += arguments.back().text + ", ";
  }
  return {{formatted("{}({}{})", helper.name, list, helper.passed_on),
           [arguments, helper](Group& group, Mask active) {
             // An argument may call the same helper, so none is bound till all
             // are known.
             std::vector<Values> values;
             for (const Expression& argument : arguments) {
               values.push_back(argument.run(group, active));
             }
             for (size_t k = 0; k < values.size(); ++k) {
               for_each(active, [&](int i) {
                 helper.parameters[k].cell(i) = values[k][i];
               });
             }
             helper.body.run(group, active);
             return Place(helper.result).run(group, active);
           }},
          helper.result.type,
          0,
          stored_digits(helper.result.type)};
}

}  // namespace metalloid::test::flow
