#include "behaviour/value_model.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/format.h"

namespace metalloid::test::flow {
namespace {

constexpr int prefix_looseness = 1;
constexpr int conditional_looseness = 12;

using Rule = int64_t (*)(DType type, int64_t a, int64_t b);

void require(bool is_defined, const char* fault) {
  if (!is_defined) {
    throw std::logic_error(formatted("The program has {}.", fault));
  }
}

int width_of(DType type) { return static_cast<int>(size_bytes(type)) * 8; }

/// An integer is reduced to the type's range; a float has to be exact already.
int64_t fitted(DType type, int64_t value) {
  if (is_real(type)) {
    const uint64_t size = std::abs(value);
    const int used = 64 - std::countl_zero(size) - std::countr_zero(size);
    require(used <= precision_of(type), "a float that would be rounded");
    return value;
  }
  if (type == DType::boolean) {
    return value != 0;
  }
  const int spare = 64 - width_of(type);
  const uint64_t high = static_cast<uint64_t>(value) << spare;
  return has_sign(type) ? static_cast<int64_t>(high) >> spare
                        : static_cast<int64_t>(high >> spare);
}

int64_t converted(DType from, DType to, int64_t value) {
  if (is_real(from) == is_real(to) || to == DType::boolean) {
    return fitted(to, value);
  }
  return fitted(to, is_real(to) ? value * real_one : value / real_one);
}

/// The number itself: a ulong's upper half is held as negative.
__int128_t exact(DType type, int64_t value) {
  return type == DType::uint64 ? __int128_t{static_cast<uint64_t>(value)}
                               : __int128_t{value};
}

int64_t checked(DType type, __int128_t result) {
  const int64_t value = fitted(type, static_cast<int64_t>(result));
  require(!has_sign(type) || value == result, "a signed overflow");
  return value;
}

int64_t add(DType type, int64_t a, int64_t b) {
  return checked(type, __int128_t{a} + b);
}

int64_t multiply(DType type, int64_t a, int64_t b) {
  return checked(type, __int128_t{a} * b / (is_real(type) ? real_one : 1));
}

int64_t divide(DType type, int64_t a, int64_t b) {
  require(b != 0, "a division by zero");
  return checked(
      type, exact(type, a) * (is_real(type) ? real_one : 1) / exact(type, b));
}

int64_t less(DType type, int64_t a, int64_t b) {
  return exact(type, a) < exact(type, b);
}

int64_t lesser(DType type, int64_t a, int64_t b) {
  return less(type, a, b) != 0 ? a : b;
}

int64_t greater(DType type, int64_t a, int64_t b) {
  return less(type, a, b) != 0 ? b : a;
}

int64_t bit_and(DType, int64_t a, int64_t b) { return a & b; }
int64_t bit_or(DType, int64_t a, int64_t b) { return a | b; }
int64_t bit_xor(DType, int64_t a, int64_t b) { return a ^ b; }
int64_t floor_of(int64_t value) { return value & -real_one; }

struct Operator {
  enum class Kind : uint8_t { arithmetic, shift, comparison, logical };

  int looseness;
  Kind kind;
  Rule rule;
};

const Operator& operator_of(std::string_view symbol) {
  using enum Operator::Kind;
  using I = int64_t;
  // clang-format off
  static const std::map<std::string_view, Operator> table = {
      {"*", {2, arithmetic, multiply}},
      {"/", {2, arithmetic, divide}},
      {"%", {2, arithmetic, [](DType t, I a, I b) { return checked(t, exact(t, a) - exact(t, divide(t, a, b)) * exact(t, b)); }}},
      {"+", {3, arithmetic, add}},
      {"-", {3, arithmetic, [](DType t, I a, I b) { return checked(t, __int128_t{a} - b); }}},
      {"<<", {4, shift, [](DType t, I a, I b) { return checked(t, __int128_t{a} << (b & (width_of(t) - 1))); }}},
      {">>", {4, shift, [](DType t, I a, I b) { return checked(t, exact(t, a) >> (b & (width_of(t) - 1))); }}},
      {"<", {5, comparison, less}},
      {">", {5, comparison, [](DType t, I a, I b) { return less(t, b, a); }}},
      {"<=", {5, comparison, [](DType t, I a, I b) { return 1 - less(t, b, a); }}},
      {">=", {5, comparison, [](DType t, I a, I b) { return 1 - less(t, a, b); }}},
      {"==", {6, comparison, [](DType, I a, I b) { return I{a == b}; }}},
      {"!=", {6, comparison, [](DType, I a, I b) { return I{a != b}; }}},
      {"&", {7, arithmetic, bit_and}},
      {"^", {8, arithmetic, bit_xor}},
      {"|", {9, arithmetic, bit_or}},
      {"&&", {10, logical, nullptr}},
      {"||", {11, logical, nullptr}}};
  // clang-format on
  return table.at(symbol);
}

using Arguments = std::array<int64_t, 3>;
using CallRule = int64_t (*)(DType type, const Arguments& x);

CallRule function_named(std::string_view name) {
  using X = const Arguments&;
  // clang-format off
  static const std::map<std::string_view, CallRule> table = {
      {"min", [](DType t, X x) { return lesser(t, x[0], x[1]); }},
      {"max", [](DType t, X x) { return greater(t, x[0], x[1]); }},
      {"clamp", [](DType t, X x) { return lesser(t, greater(t, x[0], x[1]), x[2]); }},
      {"abs", [](DType t, X x) { return checked(t, std::abs(x[0])); }},
      {"floor", [](DType, X x) { return floor_of(x[0]); }},
      {"ceil", [](DType, X x) { return -floor_of(-x[0]); }},
      {"trunc", [](DType, X x) { return x[0] - x[0] % real_one; }},
      {"fma", [](DType t, X x) { return add(t, multiply(t, x[0], x[1]), x[2]); }},
      {"select", [](DType, X x) { return x[2] != 0 ? x[1] : x[0]; }},
      {"popcount", [](DType, X x) { return int64_t{std::popcount<uint32_t>(x[0])}; }},
      {"clz", [](DType, X x) { return int64_t{std::countl_zero<uint32_t>(x[0])}; }},
      {"mulhi", [](DType t, X x) { return checked(t, __int128_t{x[0]} * x[1] >> 32); }}};
  // clang-format on
  return table.at(name);
}

Rule lane_rule_named(std::string_view name) {
  static const std::map<std::string_view, Rule> table = {
      {"sum", add},
      {"prefix_inclusive_sum", add},
      {"prefix_exclusive_sum", add},
      {"product", multiply},
      {"min", lesser},
      {"max", greater},
      {"and", bit_and},
      {"all", bit_and},
      {"or", bit_or},
      {"any", bit_or},
      {"ballot", bit_or},
      {"xor", bit_xor},
      {"broadcast_first", [](DType, int64_t a, int64_t) { return a; }}};
  return table.at(name);
}

std::string operand_text(const Expression& operand, int loosest) {
  return operand.looseness > loosest ? formatted("({})", operand.text)
                                     : operand.text;
}

Digits widest(Digits a, Digits b) {
  return {std::max(a.whole, b.whole), std::max(a.fraction, b.fraction)};
}

/// Applies `rule` to the operands' values, thread by thread.
template <class ThreadRule>
Computation mapped(std::string text, const std::vector<Expression>& operands,
                   ThreadRule rule) {
  return {std::move(text), [=](Group& group, Mask active) {
            std::array<Values, 3> values{};
            for (size_t i = 0; i < operands.size(); ++i) {
              values.at(i) = operands[i].run(group, active);
            }
            Values results{};
            for_each(active, [&](int i) {
              results[i] = rule({values[0][i], values[1][i], values[2][i]});
            });
            return results;
          }};
}

Values reduce(const Values& values, Mask active, int width, DType type,
              std::string_view name) {
  const Rule rule = lane_rule_named(name);
  const bool is_exclusive = name == "prefix_exclusive_sum";
  const bool is_scan = name.starts_with("prefix");
  const bool is_ballot = name == "ballot";
  Values results{};
  for (int first = 0; first < max_threads; first += width) {
    const Mask lanes = active & ((Mask{1} << width) - 1) << first;
    bool is_first = true;
    int64_t total = 0;
    for_each(lanes, [&](int i) {
      const int64_t before = total;
      const int64_t value = is_ballot ? values[i] << (i - first) : values[i];
      total = std::exchange(is_first, false) ? value : rule(type, total, value);
      results[i] = is_exclusive ? before : total;
    });
    if (!is_scan) {
      for_each(lanes, [&](int i) { results[i] = total; });
    }
  }
  return results;
}

}  // namespace

bool is_real(DType type) {
  return type == DType::float32 || type == DType::float16;
}

bool has_sign(DType type) {
  return is_real(type) || type == DType::int8 || type == DType::int16 ||
         type == DType::int32 || type == DType::int64;
}

int precision_of(DType type) { return type == DType::float32 ? 24 : 11; }

DType common_type(DType a, DType b) {
  for (const DType type : {DType::float32, DType::float16, DType::uint64,
                           DType::int64, DType::uint32}) {
    if (a == type || b == type) {
      return type;
    }
  }
  return DType::int32;
}

Digits stored_digits(DType type) { return {type == DType::float32 ? 8 : 3, 2}; }

Variable::Variable(std::string name, DType type, Owner owner, uint32_t length)
    : name(std::move(name)),
      type(type),
      owner(owner),
      length(length),
      cells(std::make_shared<std::vector<int64_t>>(
          std::max(length, 1U) * (owner == Owner::thread ? max_threads : 1))) {}

int64_t& Variable::cell(int thread, int64_t index) const {
  require(index >= 0 && index < std::max(length, 1U), "an index out of range");
  return (*cells)[owner == Owner::all ? index : index * max_threads + thread];
}

Place::Place(const Variable& scalar) : Place(scalar, unsigned_literal(0)) {
  text = scalar.name;
}

Place::Place(const Variable& array, const Expression& index)
    : Expression{{formatted("{}[{}]", array.name, index.text),
                  [array, indices = index.run](Group& group, Mask active) {
                    Values values = indices(group, active);
                    for_each(active, [&](int i) {
                      values[i] = array.cell(i, values[i]);
                    });
                    return values;
                  }},
                 array.type,
                 0,
                 stored_digits(array.type)},
      variable(array),
      index(index) {}

Expression literal(DType type, int64_t value) {
  static const std::map<DType, const char*> suffixes = {
      {DType::int32, ""},    {DType::uint32, "u"},  {DType::int64, "l"},
      {DType::uint64, "ul"}, {DType::float32, "f"}, {DType::float16, "h"}};
  const bool is_negative = has_sign(type) && value < 0;
  const uint64_t size = is_negative ? -value : value;
  const std::string digits = is_real(type)
                                 ? formatted("{}.{}", size / 4, size % 4 * 25)
                                 : formatted("{}", size);
  Values values;
  values.fill(is_real(type) ? value * real_one / 4 : value);
  return {
      {formatted("{}{}{}", is_negative ? "-" : "", digits, suffixes.at(type)),
       [values](Group&, Mask) { return values; }},
      type,
      is_negative ? prefix_looseness : 0,
      {static_cast<int>(std::bit_width(size / 4)), size % 4 == 0 ? 0 : 2}};
}

Expression unsigned_literal(uint32_t value) {
  return literal(DType::uint32, value);
}

Expression cast(DType type, const Expression& value, Spelling spelling) {
  const std::string_view name = msl_name_of(type);
  std::string text = formatted("{}({})", name, value.text);
  if (spelling == Spelling::prefix) {
    text = formatted("({}){}", name, operand_text(value, prefix_looseness));
  } else if (spelling == Spelling::keyword) {
    text = formatted("static_cast<{}>({})", name, value.text);
  }
  return {mapped(text, {value},
                 [type, from = value.type](const Arguments& x) {
                   return converted(from, type, x[0]);
                 }),
          type, spelling == Spelling::prefix ? prefix_looseness : 0,
          is_real(value.type) ? value.digits : Digits{width_of(value.type), 0}};
}

Expression as(DType type, const Expression& value) {
  return value.type == type ? value : cast(type, value);
}

Expression unary(char symbol, const Expression& value) {
  const DType type =
      symbol == '!' ? DType::boolean : common_type(value.type, value.type);
  return {mapped(symbol + operand_text(value, 0), {value},
                 [=](const Arguments& x) -> int64_t {
                   if (symbol == '-') {
                     return checked(type, -__int128_t{x[0]});
                   }
                   return symbol == '~' ? fitted(type, ~x[0]) : x[0] == 0;
                 }),
          type, prefix_looseness, value.digits};
}

Expression binary(const Expression& a, std::string_view symbol,
                  const Expression& b) {
  using enum Operator::Kind;
  const Operator& op = operator_of(symbol);
  const std::string text = formatted("{} {} {}", operand_text(a, op.looseness),
                                     symbol, operand_text(b, op.looseness - 1));
  if (op.kind == logical) {
    const Condition test = (symbol == "&&" ? both : either)(holds(a), holds(b));
    return {{text,
             [run = test.run](Group& group, Mask active) {
               Values values{};
               for_each(run(group, active), [&](int i) { values[i] = 1; });
               return values;
             }},
            DType::boolean,
            op.looseness};
  }
  const DType type = common_type(a.type, op.kind == shift ? a.type : b.type);
  Digits digits = widest(a.digits, b.digits);
  ++digits.whole;
  if (symbol == "*") {
    digits = {a.digits.whole + b.digits.whole,
              a.digits.fraction + b.digits.fraction};
  }
  return {mapped(text, {a, b},
                 [type, rule = op.rule, left = a.type,
                  right = b.type](const Arguments& x) {
                   return rule(type, converted(left, type, x[0]),
                               converted(right, type, x[1]));
                 }),
          op.kind == comparison ? DType::boolean : type, op.looseness, digits};
}

Expression conditional(const Expression& test, const Expression& yes,
                       const Expression& no) {
  const DType type =
      yes.type == no.type ? yes.type : common_type(yes.type, no.type);
  return {
      {formatted("{} ? {} : {}", operand_text(test, conditional_looseness - 1),
                 yes.text, no.text),
       [test = holds(test).run, yes = as(type, yes).run, no = as(type, no).run](
           Group& group, Mask active) {
         const Mask taken = test(group, active);
         const Values first = yes(group, taken);
         Values values = no(group, active & ~taken);
         for_each(taken, [&](int i) { values[i] = first[i]; });
         return values;
       }},
      type,
      conditional_looseness,
      widest(yes.digits, no.digits)};
}

Expression standard_call(std::string_view name,
                         const std::vector<Expression>& arguments) {
  const DType type = arguments[0].type;
  std::string list;
  Digits digits;
  for (const Expression& argument : arguments) {
    list += (list.empty() ? "" : ", ") + argument.text;
    digits = argument.type == type ? widest(digits, argument.digits) : digits;
  }
  if (name == "fma") {
    digits = {2 * digits.whole + 1, 2 * digits.fraction};
  }
  return {mapped(formatted("{}({})", name, list), arguments,
                 [type, rule = function_named(name)](const Arguments& x) {
                   return rule(type, x);
                 }),
          type, 0, digits};
}

Expression across_lanes(std::string_view name, const Expression& value) {
  const int width = name.starts_with("quad") ? 4 : 32;
  const std::string operation(name.substr(name.find('_') + 1));
  const bool is_ballot = operation == "ballot";
  const DType type = is_ballot ? DType::uint32 : value.type;
  const std::string text = formatted("{}({})", name, value.text);
  return {{is_ballot ? formatted("uint(simd_vote::vote_t({}))", text) : text,
           [=, run = value.run](Group& group, Mask active) {
             return reduce(run(group, active), active, width, type, operation);
           }},
          type,
          0,
          {value.digits.whole + (name.ends_with("sum") ? 5 : 0),
           value.digits.fraction}};
}

Expression shuffle(std::string_view name, const Expression& value,
                   const Expression& operand) {
  using I = int64_t;
  static const std::map<std::string_view, I (*)(I, I)> sources = {
      {"simd_shuffle", [](I, I source) { return source; }},
      {"simd_shuffle_xor", [](I lane, I bits) { return lane ^ bits; }},
      {"simd_shuffle_up", [](I lane, I by) { return lane - by; }},
      {"simd_shuffle_down", [](I lane, I by) { return lane + by; }}};
  return {{formatted("{}({}, {})", name, value.text, operand.text),
           [=, source_of = sources.at(name)](Group& group, Mask active) {
             const Values values = value.run(group, active);
             Values results = operand.run(group, active);
             for_each(active, [&](int i) {
               const I lane = source_of(i % 32, results[i]);
               const I source = lane < 0 || lane > 31 ? i : i - i % 32 + lane;
               results[i] = (active >> source & 1) != 0 ? values[source] : 0;
             });
             return results;
           }},
          value.type,
          0,
          value.digits};
}

Condition holds(const Expression& test) {
  return {{test.text, [run = test.run](Group& group, Mask active) {
             const Values values = run(group, active);
             return where(active, [&](int i) { return values[i] != 0; });
           }}};
}

Statement assign(const Place& target, std::string_view symbol,
                 const Expression& value) {
  const std::string_view operation = symbol.substr(0, symbol.size() - 1);
  const Expression result =
      as(target.type,
         operation.empty() ? value : binary(target, operation, value));
  return {{formatted("{} {} {};\n", target.text, symbol, value.text),
           [run = result.run, index = target.index.run,
            variable = target.variable](Group& group, Mask active) {
             const Values values = run(group, active);
             const Values indices = index(group, active);
             for_each(active,
                      [&](int i) { variable.cell(i, indices[i]) = values[i]; });
             return active;
           }}};
}

Statement spelled(std::string text, Statement statement) {
  statement.text = std::move(text);
  return statement;
}

Statement sequence(const std::vector<Statement>& statements) {
  std::string text;
  for (const Statement& statement : statements) {
    text += statement.text;
  }
  return spelled(text, Block(statements));
}

Statement no_effect(std::string text) {
  return {{std::move(text), [](Group&, Mask active) { return active; }}};
}

}  // namespace metalloid::test::flow
