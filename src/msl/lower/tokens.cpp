#include "msl/lower/tokens.h"

#include <algorithm>
#include <optional>

#include "base/format.h"
#include "base/numerals.h"

namespace metalloid::msl {
namespace {

Nodes lower_number(Node number) {
  std::string& text = number.text;
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const bool is_floating =
      text.find_first_of(is_hex ? "pP" : ".eE") != std::string::npos;
  const bool is_bfloat = (is_floating || !is_hex) &&
                         (text.ends_with("bf") || text.ends_with("BF"));
  if (is_bfloat || text.ends_with('h') || text.ends_with('H')) {
    text.erase(text.size() - (is_bfloat ? 2 : 1));
    return code(is_bfloat ? "__ml::bfloat_literal($)" : "__ml::half_literal($)",
                {only(number)});
  }
  if (is_floating &&
      std::string_view("fFlL").find(text.back()) == std::string_view::npos) {
    text += 'f';
  }
  return {std::move(number)};
}

/// g++ takes no template parameter as a count and has no full unrolling, so it
/// is told only of a `for` whose bound is a small number.
bool is_short_loop(NodeSpan statement) {
  const NodeSpan header = at(statement, 1).children;
  const size_t test = find_word(header, ";") + 1;
  return at(statement, 0).is("for") && at(header, test + 1).is("<") &&
         at(header, test + 3).is(";") &&
         parse_unsigned(header[test + 2].text).value_or(17) <= 16;
}

/// What the target should be told of the pragma that leads, if anything.
std::optional<std::string> lower_pragma(NodeSpan nodes, Target target) {
  const Node& pragma = nodes[0];
  const std::string words = pragma_words(pragma);
  if (words.starts_with("pack")) {
    return pragma.text;
  }
  const size_t unroll = words.find("unroll");
  if (unroll == std::string::npos) {
    return std::nullopt;
  }
  const std::string_view rest = std::string_view(words).substr(unroll + 6);
  if (words.starts_with("nounroll") || rest.starts_with("(disable)")) {
    return target == Target::cuda ? std::optional("unroll 1") : std::nullopt;
  }
  const bool is_full = rest.empty() || rest.starts_with("(full)") ||
                       rest.starts_with("(enable)");
  if (target != Target::cuda) {
    return is_full && is_short_loop(nodes.subspan(1))
               ? std::optional("GCC unroll 16")
               : std::nullopt;
  }
  if (is_full) {
    return "unroll";
  }
  return formatted("unroll {}",
                   rest.starts_with("_count") ? rest.substr(6) : rest);
}

bool is_specifier(const Node& node) {
  return node.is_identifier() || node.is("::") || node.is(Group::angles);
}

/// Whether a `const` already applies to the type that `nodes[index]` is in.
bool is_beside_const(NodeSpan before, NodeSpan after) {
  for (size_t i = before.size() - 1; is_specifier(at(before, i)); --i) {
    if (before[i].is("const")) {
      return true;
    }
  }
  const auto end = std::ranges::find_if_not(after, is_specifier);
  return has_word(after.first(end - after.begin()), "const");
}

bool is_leading_scope(const Node& node, const Node& before) {
  return node.is("::") && !node.is_generated() && !before.is_name() &&
         !before.is(Group::angles) && !before.is_any({">", ">>"});
}

/// How many nodes `coherent` or `coherent(device)` takes here, if it qualifies
/// device memory. That is always coherent on our targets.
size_t coherence_length(NodeSpan nodes, size_t index) {
  const NodeSpan scope = at(nodes, index + 1).children;
  if (!nodes[index].is("coherent")) {
    return 0;
  }
  if (scope.size() == 1 && scope[0].is("device")) {
    return 2;
  }
  return at(nodes, index - 1).is("device") ||
                 at(nodes, index + 1).is_any({"device", "const", "volatile"})
             ? 1
             : 0;
}

}  // namespace

std::string pragma_words(const Node& pragma) {
  std::string words = pragma.text;
  std::erase_if(words, [](char c) { return c == ' ' || c == '\t'; });
  return words;
}

Nodes lower_tokens(Nodes nodes, Target target) {
  Nodes result;
  result.reserve(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node& node = nodes[i];
    const Node& before = at(result, result.size() - 1);
    if (const size_t length = coherence_length(nodes, i)) {
      i += length - 1;
    } else if (node.kind == TokenKind::pragma) {
      // Of several hints for one loop, the first counts.
      const std::optional<std::string> text =
          lower_pragma(NodeSpan(nodes).subspan(i), target);
      if (text &&
          !(before.kind == TokenKind::pragma && text->starts_with("unroll"))) {
        node.text = *text;
        result.push_back(std::move(node));
      }
    } else if (node.kind == TokenKind::number && !node.is_generated()) {
      append(result, lower_number(std::move(node)));
    } else if (node.is("constant") &&
               !is_beside_const(result, NodeSpan(nodes).subspan(i))) {
      node.text = "const";
      result.push_back(std::move(node));
    } else if (is_leading_scope(node, before) &&
               !at(result, result.size() - 2).is("decltype")) {
      append(result, code("::__msl::"));
    } else if (!node.is_address_space() && !node.is("__extension__") &&
               !(node.is(Group::attribute) &&
                 !at(node.children, 0).is("gnu"))) {
      // These became keywords after the C++ that MSL is built on.
      if (node.is_any({"requires", "concept", "consteval", "constinit"}) &&
          !node.is_generated()) {
        node.text += "__";
      }
      node.children = lower_tokens(std::move(node.children), target);
      result.push_back(std::move(node));
    }
  }
  return result;
}

}  // namespace metalloid::msl
