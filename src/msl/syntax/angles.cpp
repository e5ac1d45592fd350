#include "msl/syntax/angles.h"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "base/format.h"
#include "msl/syntax/declarators.h"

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

  /// Those that this source declares. The rest are the library's.
  std::unordered_set<std::string> own;

  /// Those that a field, an enumerator or a namespace's variable has too. These
  /// may be named from anywhere.
  std::unordered_set<std::string> shared;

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

/// Whether the nodes have an operator that could join two comparisons.
bool has_logic(NodeSpan nodes) {
  for (size_t i = 0; i + 1 < nodes.size(); ++i) {
    if (nodes[i].is_any(
            {"&&", "||", "&", "|", "^", "?", "==", "!=", "and", "or"}) &&
        !nodes[i + 1].is_any({",", ">", ">>", "..."})) {
      return true;
    }
  }
  return false;
}

bool may_start_operand(const Node& node) {
  return node.is_identifier() || node.is(Group::parens) ||
         node.kind == TokenKind::character ||
         node.is_any({"+", "-", "!", "~", "*", "&", "++", "--"});
}

/// Whether a possibly qualified name is the right operand of a division or
/// shift, whose extent must be known.
bool is_right_operand(NodeSpan nodes, size_t name) {
  while (at(nodes, name - 1).is_any({"::", ".", "->"})) {
    name -= 2;
  }
  return at(nodes, name - 1).is_any({"/", "%", "<<", ">>"});
}

/// Whether a `<` and `>` after a template's name are comparisons all the same,
/// as in `S::step < n && j > (k)`. Throws Fault if they could be either.
bool are_comparisons(NodeSpan nodes, size_t open, size_t close, bool is_type,
                     const VisibleTemplates& names) {
  const Node& name = nodes[open - 1];
  if (!name.is_name() || !may_start_operand(at(nodes, close + 1))) {
    return false;
  }
  const NodeSpan between = nodes.subspan(open + 1, close - open - 1);
  const bool is_shared = names.shared.contains(name.text);
  const bool starts_with_type =
      at(between, 0).is_identifier() && !between[0].is_name();
  const bool is_list = has_word(between, ",") && !starts_with_type;
  if (!names.own.contains(name.text)) {
    // Of the library's templates, only types take a condition as an argument.
    return has_logic(between) ? is_shared || !is_type
                              : is_shared && !is_type && is_list;
  }
  if (is_shared &&
      (has_logic(between) || (is_list && is_right_operand(nodes, open - 1)))) {
    throw Fault{name.location,
                formatted("cannot tell whether '{}' is the template or the "
                          "variable of that name. Rename one of them",
                          name.text)};
  }
  return false;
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
  const Node& before = at(nodes, open - 2);
  const bool fits = before.is_any({".", "->"})
                        ? next.is(Group::parens)
                        : is_type || !next.is_name() || before.is("requires");
  return fits && next.kind != TokenKind::number &&
         !are_comparisons(nodes, open, *close, is_type, names);
}

/// What the template header that ends before `start` declares, if it has a
/// name, and whether that is a type.
std::pair<std::string, bool> template_declared(NodeSpan nodes, size_t start,
                                               const VisibleTemplates& names) {
  if (at(nodes, start).is("typename") &&
      at(nodes, start + 2).is_any({",", ">", "="})) {
    return {nodes[start + 1].text, true};  // A template's own parameter.
  }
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
      names.own.insert(name);
      if (are_members) {
        names.members.insert(name);
      }
    }
  }
}

/// The variables of a class, enum or namespace that are named like templates.
std::vector<std::string> namesakes_in(NodeSpan nodes, Contents contents,
                                      const VisibleTemplates& names) {
  std::vector<std::string> found;
  Declarators declarators(nodes, contents);
  int depth = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    if (declarators.is_variable(i, depth) && depth == 0 &&
        names.all.contains(node.text)) {
      found.push_back(node.text);
    } else if (node.is("<") && may_take_angles(nodes, i - 1, names)) {
      ++depth;
    } else if (node.is_any({">", ">>"})) {
      depth = std::max(0, depth - static_cast<int>(node.text.size()));
    } else if (node.is(";")) {
      depth = 0;
    }
  }
  return found;
}

void record_namesakes(NodeSpan nodes, Contents contents,
                      VisibleTemplates& names) {
  if (contents != Contents::code && contents != Contents::other) {
    for (const std::string& name : namesakes_in(nodes, contents, names)) {
      names.shared.insert(name);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].children.empty()) {
      record_namesakes(nodes[i].children, contents_of(nodes, i, contents),
                       names);
    }
  }
}

void group_list(Nodes& nodes, Contents contents, VisibleTemplates& names,
                size_t outer);

/// Groups the inner lists, and says where in this one arguments open.
std::vector<bool> find_openings(Nodes& nodes, Contents contents,
                                VisibleTemplates& names, size_t outer) {
  const std::vector<std::string> fields =
      contents == Contents::record ? namesakes_in(nodes, contents, names)
                                   : std::vector<std::string>();
  std::vector<bool> opens(nodes.size());
  int depth = 0;
  // A name in parentheses or angles is hidden to the end of its declaration or
  // statement. Any other is hidden to the end of the list.
  size_t lasting = names.hidden.size();
  Declarators declarators(nodes, contents);
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node& node = nodes[i];
    const bool is_variable = declarators.is_variable(i, depth);
    if (!node.children.empty()) {
      const size_t around = names.hidden.size();
      if (node.is(Group::braces)) {
        // A method sees the fields that follow it.
        names.hidden.insert(names.hidden.end(), fields.begin(), fields.end());
      }
      check_bracket_depth(outer + depth + 1, node.location);
      group_list(node.children, contents_of(nodes, i, contents), names,
                 outer + depth + 1);
      names.hidden.resize(node.is(Group::braces) ? around
                                                 : names.hidden.size());
    } else if (opens_angles(nodes, i, names, depth)) {
      opens[i] = true;
      check_bracket_depth(outer + ++depth, node.location);
    } else if (node.is_any({">", ">>"})) {
      depth = std::max(0, depth - static_cast<int>(node.text.size()));
    } else if (is_variable && names.all.contains(node.text) &&
               !names.hides(node.text)) {
      names.hidden.push_back(node.text);
      lasting = depth > 0 ? lasting : names.hidden.size();
    }
    const Node& next = at(nodes, i + 1);
    const bool goes_on = next.is_any({"else", ","}) ||
                         (contents != Contents::code &&
                          node.is(Group::braces) && next.is(Group::braces));
    if ((node.is(";") || node.is(Group::braces)) && !goes_on) {
      names.hidden.resize(lasting);
    }
  }
  return opens;
}

void group_list(Nodes& nodes, Contents contents, VisibleTemplates& names,
                size_t outer) {
  const std::vector<bool> opens = find_openings(nodes, contents, names, outer);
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
  record_namesakes(nodes, Contents::scope, visible);
  group_list(nodes, Contents::scope, visible, 0);
}

}  // namespace metalloid::msl
