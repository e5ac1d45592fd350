#include "msl/integer_constants.h"

#include <limits>

#include "base/format.h"
#include "base/numerals.h"

namespace metalloid::msl {
namespace {

using Value = std::optional<uint64_t>;

// Also ends a constant that is defined by itself.
constexpr int max_steps = 1000;

Value literal_value(std::string_view text) {
  text = text.substr(0, text.find_first_of("uUlL"));
  if (text.starts_with("0x") || text.starts_with("0X")) {
    return parse_unsigned(text.substr(2), 16);
  }
  return parse_unsigned(text, text.starts_with('0') ? 8 : 10);
}

class Evaluator {
 public:
  explicit Evaluator(const Program& program) : program_(program) {}

  Value expression(NodeSpan nodes) {
    if (nodes.empty() || ++steps_ > max_steps) {
      return std::nullopt;
    }
    for (const std::string_view operators : {"+-", "*"}) {
      for (size_t i = nodes.size() - 1; i > 0; --i) {
        if (nodes[i].text.size() == 1 &&
            operators.find(nodes[i].text) != std::string_view::npos) {
          return combine(nodes.first(i), nodes[i].text[0],
                         nodes.subspan(i + 1));
        }
      }
    }
    if (nodes.size() > 1) {
      return qualified(nodes);
    }
    if (nodes[0].is(Group::parens)) {
      return expression(nodes[0].children);
    }
    return nodes[0].is_name() ? named(nodes[0].text, "")
                              : literal_value(nodes[0].text);
  }

 private:
  Value combine(NodeSpan left, char operation, NodeSpan right) {
    const Value a = expression(left);
    const Value b = expression(right);
    if (!a || !b) {
      return std::nullopt;
    }
    if (operation == '*') {
      return *a * *b;
    }
    return operation == '+' ? *a + *b : *a - *b;
  }

  Value enumerator(NodeSpan body, std::string_view name) {
    Value next = 0;
    for (const NodeSpan item : split_at_commas(body)) {
      const Value value = item.size() > 2 ? expression(item.subspan(2)) : next;
      if (at(item, 0).is(name)) {
        return value;
      }
      next = value ? Value(*value + 1) : std::nullopt;
    }
    return std::nullopt;
  }

  Value value_in(const Declaration& declaration, std::string_view name) {
    const NodeSpan nodes = declaration.nodes;
    const size_t start = find_word(nodes, name) + 2;
    if (at(nodes, start - 1).is("=")) {
      return expression(
          nodes.subspan(start, find_any(nodes, {",", ";"}, start) - start));
    }
    for (const Node& node : nodes) {
      if (node.is(Group::braces) &&
          declaration.kind == Declaration::Kind::enumeration) {
        return enumerator(node.children, name);
      }
    }
    return std::nullopt;
  }

  /// `a::b::name`.
  Value qualified(NodeSpan nodes) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      if ((nodes.size() - i) % 2 == 1 ? !nodes[i].is_name()
                                      : !nodes[i].is("::")) {
        return std::nullopt;
      }
    }
    return named(nodes.back().text, at(nodes, nodes.size() - 3).text);
  }

  /// Names have no scope here, so all that it could mean must agree. `owner` is
  /// its namespace or enum, if that is written.
  Value named(std::string_view name, std::string_view owner) {
    Value agreed;
    for (const Item* item : program_.named(name)) {
      if (!owner.empty() && item->declaration->name() != owner &&
          !("::" + item->scope).ends_with(formatted("::{}::", owner))) {
        continue;
      }
      const Value value = value_in(*item->declaration, name);
      if (!value || value != agreed.value_or(*value)) {
        return std::nullopt;
      }
      agreed = value;
    }
    return agreed;
  }

  const Program& program_;
  int steps_ = 0;
};

}  // namespace

std::optional<uint32_t> evaluate_index(NodeSpan expression,
                                       const Program& program) {
  const Value value = Evaluator(program).expression(expression);
  if (!value || *value > std::numeric_limits<uint32_t>::max()) {
    return std::nullopt;
  }
  return static_cast<uint32_t>(*value);
}

}  // namespace metalloid::msl
