#include "msl/syntax/angles.h"

#include <optional>

namespace metalloid::msl {
namespace {

// Bounds the search for a `>`, which would else be quadratic.
constexpr size_t max_argument_nodes = 512;

bool always_takes_angles(NodeSpan nodes, size_t index) {
  return at(nodes, index)
             .is_any({"template", "static_cast", "const_cast",
                      "reinterpret_cast"}) ||
         (at(nodes, index - 1).is("template") && at(nodes, index).is_name());
}

bool may_take_angles(NodeSpan nodes, size_t index, const TemplateNames& names) {
  const Node& node = at(nodes, index);
  return always_takes_angles(nodes, index) ||
         (node.is_identifier() && names.contains(node.text)) ||
         (node.is(Group::parens) && at(nodes, index - 1).is("operator"));
}

/// The index of the `>` or `>>` that closes the `<` at `open`.
std::optional<size_t> closing_angle(NodeSpan nodes, size_t open,
                                    const TemplateNames& names, int outer) {
  int depth = 0;
  const size_t end = std::min(nodes.size(), open + max_argument_nodes);
  for (size_t i = open; i < end && !nodes[i].is(";"); ++i) {
    if (nodes[i].is("<") && may_take_angles(nodes, i - 1, names)) {
      ++depth;
    } else if (nodes[i].is_any({">", ">>"})) {
      depth -= static_cast<int>(nodes[i].text.size());
      if (depth <= 0) {
        return depth + outer >= 0 ? std::optional(i) : std::nullopt;
      }
    }
  }
  return std::nullopt;
}

bool opens_angles(NodeSpan nodes, size_t open, const TemplateNames& names,
                  int outer) {
  if (!nodes[open].is("<") || !may_take_angles(nodes, open - 1, names)) {
    return false;
  }
  const std::optional<size_t> close = closing_angle(nodes, open, names, outer);
  if (!close || always_takes_angles(nodes, open - 1) || outer > 0) {
    return close.has_value();
  }
  const Node& next = at(nodes, *close + 1);
  const auto known = names.find(nodes[open - 1].text);
  const bool is_type = known != names.end() && known->second;
  if (next.kind == TokenKind::number) {
    return false;
  }
  if (at(nodes, open - 2).is_any({".", "->"})) {
    return next.is(Group::parens);
  }
  return is_type || !next.is_name() || at(nodes, open - 2).is("requires");
}

/// Records what the template header that ends before `start` declares.
void record_template(NodeSpan nodes, size_t start, TemplateNames& names) {
  for (size_t i = start; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const Node& next = at(nodes, i + 1);
    if (node.is_any({";", "operator", "template"}) || node.is(Group::braces)) {
      return;
    }
    if (node.is_any({"struct", "class", "union", "using", "concept"})) {
      while (i + 1 < nodes.size() && !nodes[i + 1].is_name()) {
        ++i;
      }
      names[at(nodes, i + 1).text] = true;
      return;
    }
    if (node.is("<") && may_take_angles(nodes, i - 1, names)) {
      i = closing_angle(nodes, i, names, 0).value_or(i);
    } else if (node.is_name() && !node.is("requires") &&
               (next.is(Group::parens) || next.is_any({"=", ";"}))) {
      names.try_emplace(node.text, false);
      return;
    }
  }
}

void record_templates(NodeSpan all, TemplateNames& names) {
  for_each_node(all, [&](NodeSpan nodes, size_t i) {
    if (nodes[i].is("template") && at(nodes, i + 1).is("<")) {
      if (const auto close = closing_angle(nodes, i + 1, names, 1)) {
        record_template(nodes, *close + 1, names);
      }
    }
  });
}

void group_list(Nodes& nodes, const TemplateNames& names, size_t outer) {
  std::vector<bool> opens(nodes.size());
  int depth = 0;
  bool has_angles = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].children.empty()) {
      check_bracket_depth(outer + depth + 1, nodes[i].location);
      group_list(nodes[i].children, names, outer + depth + 1);
    } else if (opens_angles(nodes, i, names, depth)) {
      opens[i] = has_angles = true;
      check_bracket_depth(outer + ++depth, nodes[i].location);
    } else if (nodes[i].is_any({">", ">>"})) {
      depth = std::max(0, depth - static_cast<int>(nodes[i].text.size()));
    }
  }
  if (!has_angles) {
    return;
  }
  Nodes open(1);
  const auto close_one = [&] {
    Node group = std::move(open.back());
    open.pop_back();
    open.back().children.push_back(std::move(group));
  };
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node& node = nodes[i];
    if (opens[i]) {
      open.push_back({.location = node.location,
                      .group = Group::angles,
                      .follows_space = node.follows_space});
    } else if (node.is_any({">", ">>"}) && open.size() > node.text.size()) {
      for (size_t count = 0; count < node.text.size(); ++count) {
        close_one();
      }
    } else {
      open.back().children.push_back(std::move(node));
    }
  }
  if (open.size() > 1) {
    throw Fault{open.back().location,
                "cannot tell where these template arguments end. Put "
                "comparisons and shifts among them in parentheses"};
  }
  nodes = std::move(open[0].children);
}

}  // namespace

void group_angles(Nodes& nodes, TemplateNames& names) {
  record_templates(nodes, names);
  group_list(nodes, names, 0);
}

}  // namespace metalloid::msl
