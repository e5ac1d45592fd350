#include "msl/integer_constants.h"

#include <limits>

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
    const Node& last = nodes.back();
    if (nodes.size() > 1 && !nodes[nodes.size() - 2].is("::")) {
      return std::nullopt;
    }
    if (last.is(Group::parens)) {
      return expression(last.children);
    }
    return last.is_name() ? named(last.text) : literal_value(last.text);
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

  Value named(std::string_view name) {
    for (const Item* item : program_.named(name)) {
      const NodeSpan nodes = item->declaration->nodes;
      const size_t start = find_word(nodes, name) + 2;
      if (at(nodes, start - 1).is("=")) {
        const size_t end = std::min(find_word(nodes, ",", start),
                                    find_word(nodes, ";", start));
        return expression(nodes.subspan(start, end - start));
      }
      for (const Node& node : nodes) {
        if (node.is(Group::braces) &&
            item->declaration->kind == Declaration::Kind::enumeration) {
          return enumerator(node.children, name);
        }
      }
    }
    return std::nullopt;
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
