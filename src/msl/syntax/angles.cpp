#include "msl/syntax/angles.h"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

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

/// The names of templates, as they are at one place in the source.
struct VisibleTemplates {
  TemplateNames& all;
  std::unordered_set<std::string> members;

  /// Those that a variable has taken, as in `uint step`. Inner ones are last.
  std::vector<std::string> hidden;

  bool hides(const std::string& name) const {
    return std::ranges::find(hidden, name) != hidden.end();
  }

  bool has(NodeSpan nodes, size_t index) const {
    const std::string& name = at(nodes, index).text;
    const Node& before = at(nodes, index - 1);
    if (before.is_any({".", "->"})) {
      return members.contains(name);
    }
    return all.contains(name) && (before.is("::") || !hides(name));
  }
};

bool may_take_angles(NodeSpan nodes, size_t index,
                     const VisibleTemplates& names) {
  const Node& node = at(nodes, index);
  return always_takes_angles(nodes, index) ||
         (node.is_identifier() && names.has(nodes, index)) ||
         (node.is(Group::parens) && at(nodes, index - 1).is("operator"));
}

/// The index of the `>` or `>>` that closes the `<` at `open`.
std::optional<size_t> closing_angle(NodeSpan nodes, size_t open,
                                    const VisibleTemplates& names, int outer) {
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

bool opens_angles(NodeSpan nodes, size_t open, const VisibleTemplates& names,
                  int outer) {
  if (!nodes[open].is("<") || !may_take_angles(nodes, open - 1, names)) {
    return false;
  }
  const std::optional<size_t> close = closing_angle(nodes, open, names, outer);
  if (!close || always_takes_angles(nodes, open - 1) || outer > 0) {
    return close.has_value();
  }
  const Node& next = at(nodes, *close + 1);
  const auto known = names.all.find(nodes[open - 1].text);
  const bool is_type = known != names.all.end() && known->second;
  if (next.kind == TokenKind::number) {
    return false;
  }
  if (at(nodes, open - 2).is_any({".", "->"})) {
    return next.is(Group::parens);
  }
  return is_type || !next.is_name() || at(nodes, open - 2).is("requires");
}

/// What the template header that ends before `start` declares, if it has a
/// name, and whether that is a type.
std::pair<std::string, bool> template_declared(NodeSpan nodes, size_t start,
                                               const VisibleTemplates& names) {
  for (size_t i = start; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const Node& next = at(nodes, i + 1);
    if (node.is_any({";", "operator", "template"}) || node.is(Group::braces)) {
      break;
    }
    if (node.is_any({"struct", "class", "union", "using", "concept"})) {
      while (i + 1 < nodes.size() && !nodes[i + 1].is_name()) {
        ++i;
      }
      return {at(nodes, i + 1).text, true};
    }
    if (node.is("<") && may_take_angles(nodes, i - 1, names)) {
      i = closing_angle(nodes, i, names, 0).value_or(i);
    } else if (node.is_name() && !node.is("requires") &&
               (next.is(Group::parens) || next.is_any({"=", ";"}))) {
      return {node.text, false};
    }
  }
  return {};
}

bool is_namespace_body(NodeSpan nodes, size_t index) {
  size_t before = index - 1;
  while (at(nodes, before).is_name() || at(nodes, before).is("::")) {
    --before;
  }
  return at(nodes, before).is("namespace");
}

void record_templates(NodeSpan nodes, bool are_members,
                      VisibleTemplates& names) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].children.empty()) {
      record_templates(nodes[i].children, !is_namespace_body(nodes, i), names);
    }
    const std::optional<size_t> close =
        nodes[i].is("template") && at(nodes, i + 1).is("<")
            ? closing_angle(nodes, i + 1, names, 1)
            : std::nullopt;
    if (!close) {
      continue;
    }
    const auto [name, is_type] = template_declared(nodes, *close + 1, names);
    if (!name.empty()) {
      names.all[name] |= is_type;
      if (are_members) {
        names.members.insert(name);
      }
    }
  }
}

/// Whether the name at `index` is that of a variable which is being declared.
bool declares_value(NodeSpan nodes, size_t index) {
  const Node& before = at(nodes, index - 1);
  const Node& after = at(nodes, index + 1);
  const bool follows_type =
      before.is_any({"*", "&", ">", ">>"}) ||
      (before.is_identifier() &&
       !before.is_any({"struct", "class", "union", "const", "return"}) &&
       !before.is_address_space());
  const bool is_initialised =
      after.is("=") || after.is(Group::brackets) || after.is(Group::attribute);
  return is_initialised ? follows_type || before.is_any({",", "const"})
                        : follows_type && (index + 1 == nodes.size() ||
                                           after.is_any({";", ",", ">"}));
}

void group_list(Nodes& nodes, VisibleTemplates& names, size_t outer);

/// Groups the inner lists, and says where in this one arguments open.
std::vector<bool> find_openings(Nodes& nodes, VisibleTemplates& names,
                                size_t outer) {
  std::vector<bool> opens(nodes.size());
  int depth = 0;
  // A name in parentheses or angles is hidden to the end of its declaration or
  // statement. Any other is hidden to the end of the list.
  size_t lasting = names.hidden.size();
  bool is_in_template = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node& node = nodes[i];
    if (!node.children.empty()) {
      check_bracket_depth(outer + depth + 1, node.location);
      group_list(node.children, names, outer + depth + 1);
    } else if (opens_angles(nodes, i, names, depth)) {
      opens[i] = true;
      check_bracket_depth(outer + ++depth, node.location);
    } else if (node.is_any({">", ">>"})) {
      depth = std::max(0, depth - static_cast<int>(node.text.size()));
    } else if (node.is_identifier() && (depth > 0 || !is_in_template) &&
               names.all.contains(node.text) && !names.hides(node.text) &&
               declares_value(nodes, i)) {
      names.hidden.push_back(node.text);
      lasting = depth > 0 ? lasting : names.hidden.size();
    }
    is_in_template =
        is_in_template || (node.is("template") && at(nodes, i + 1).is("<"));
    if (node.is(";") || node.is(Group::braces)) {
      names.hidden.resize(lasting);
      is_in_template = false;
    }
  }
  return opens;
}

void group_list(Nodes& nodes, VisibleTemplates& names, size_t outer) {
  const std::vector<bool> opens = find_openings(nodes, names, outer);
  if (std::ranges::find(opens, true) == opens.end()) {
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
  VisibleTemplates visible{names};
  record_templates(nodes, false, visible);
  group_list(nodes, visible, 0);
}

}  // namespace metalloid::msl
