#include "msl/addresses.h"

#include <algorithm>
#include <set>
#include <utility>

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

// Also ends a variable that is set from itself.
constexpr int max_steps = 200;

NodeSpan type_of(NodeSpan parameter) {
  return parameter.first(
      std::min(declared_name_at(parameter), parameter.size()));
}

/// The type itself, then the aliases and data members that it is made of.
std::vector<NodeSpan> parts_of(NodeSpan type, const Program& program) {
  std::vector<NodeSpan> parts;
  std::vector<const Declaration*> pending;
  std::set<const Declaration*> seen;
  const auto add = [&](NodeSpan nodes) {
    parts.push_back(nodes);
    for_each_node(nodes, [&](NodeSpan list, size_t i) {
      for (const Item* item : program.named(list[i].text)) {
        if (item->declaration->declares_type() &&
            seen.insert(item->declaration).second) {
          pending.push_back(item->declaration);
        }
      }
    });
  };
  add(type);
  while (!pending.empty()) {
    const Declaration& part = *pending.back();
    pending.pop_back();
    add(part.nodes);
    for (const Declaration& member : part.members) {
      const auto has_its_type = [&](const Declaration& other) {
        return other.kind == Kind::variable &&
               mentions(other.nodes, member.name());
      };
      const bool is_data = member.kind == Kind::variable ||
                           member.kind == Kind::record ||
                           (member.kind == Kind::alias &&
                            std::ranges::any_of(part.members, has_its_type));
      if (is_data && !has_word(member.nodes, "static")) {
        pending.push_back(&member);
      }
    }
  }
  return parts;
}

/// In MSL every pointer or reference has an address space. Counting both keeps
/// a product such as `2 * N` from passing for one.
size_t count_indirections(NodeSpan nodes) {
  size_t spaces = 0;
  size_t marks = 0;
  for_each_node(nodes, [&](NodeSpan list, size_t i) {
    spaces += list[i].is_address_space() ? 1 : 0;
    marks += list[i].is_any({"*", "&"}) ? 1 : 0;
  });
  return std::min(spaces, marks);
}

bool has_wide_integers(NodeSpan type, const Program& program) {
  bool found = false;
  for (const NodeSpan part : parts_of(type, program)) {
    for_each_node(part, [&](NodeSpan nodes, size_t i) {
      found = found || nodes[i].is_any({"ulong", "long", "uint64_t", "int64_t",
                                        "size_t", "uintptr_t", "intptr_t",
                                        "ulong2", "ulong3", "ulong4"});
    });
  }
  return found;
}

bool is_buffer_pointer(NodeSpan type) {
  return (has_word(type, "device") || has_word(type, "constant")) &&
         has_word(type, "*");
}

/// The first operand: up to the first operator that stands between two.
NodeSpan first_term(NodeSpan nodes) {
  size_t end = 0;
  bool has_operand = false;
  for (; end < nodes.size(); ++end) {
    const Node& node = nodes[end];
    const bool is_operator =
        node.kind == TokenKind::punctuator && !node.is_any({".", "->", "::"});
    if (is_operator && has_operand) {
      break;
    }
    has_operand = !is_operator && !is_buffer_pointer(node.children);
  }
  return nodes.first(end);
}

/// Works out what a value is from the declarations of its names, in any scope.
class Origins {
 public:
  enum class Origin : uint8_t { unknown, pointer, wide_integer };

  Origins(const Reach& reach, const Program& program) {
    for (const Declaration* declaration : reach.all()) {
      for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
        if (nodes[i].is_name()) {
          note(nodes, i, program);
        }
      });
    }
  }

  Origin of_operand(NodeSpan operand) {
    steps_ = 0;
    return of_term(operand);
  }

 private:
  struct Variable {
    bool is_wide = false;
    bool is_pointer = false;
    NodeSpan initialiser;
  };

  void note(NodeSpan nodes, size_t index, const Program& program) {
    size_t start = index;
    while (start > 0 && (nodes[start - 1].is_identifier() ||
                         nodes[start - 1].is(Group::angles) ||
                         nodes[start - 1].is_any({"*", "&"}))) {
      --start;
    }
    const NodeSpan type = nodes.subspan(start, index - start);
    // Without a space, `a * b` is a product.
    if (type.empty() || has_word(type, "return") ||
        (has_word(type, "*") &&
         std::ranges::none_of(type, &Node::is_address_space))) {
      return;
    }
    Variable& variable = variables_[nodes[index].text];
    variable.is_wide = variable.is_wide || has_wide_integers(type, program);
    variable.is_pointer = variable.is_pointer || has_word(type, "*") ||
                          at(nodes, index + 1).is(Group::brackets);
    if (at(nodes, index + 1).is("=")) {
      const NodeSpan rest = nodes.subspan(index + 2);
      variable.initialiser = rest.first(find_any(rest, {";", ","}));
    }
  }

  Origin of_sum(NodeSpan nodes) {
    Origin origin = Origin::unknown;
    for (size_t start = 0; start < nodes.size();) {
      const NodeSpan term = first_term(nodes.subspan(start));
      const Origin each = of_term(term);
      origin = start == 0 || each == Origin::pointer ? each : origin;
      start += term.size() + 1;
    }
    return origin;
  }

  Origin of_term(NodeSpan term) {
    if (term.empty() || ++steps_ > max_steps) {
      return Origin::unknown;
    }
    const Node& first = term[0];
    if (first.is("&") || is_buffer_pointer(first.children)) {
      return Origin::pointer;
    }
    const bool is_cast =
        first.text.ends_with("_cast") || first.is("as_type") ||
        first.is_any({"ulong", "uint64_t", "size_t", "uintptr_t"});
    if (term.back().is(Group::parens) && (is_cast || term.size() == 1)) {
      return of_sum(term.back().children);
    }
    bool is_loaded = first.is("*");
    for (size_t i = term.size(); i-- > 0;) {
      is_loaded = is_loaded || term[i].is(Group::brackets);
      if (const auto found = variables_.find(term[i].text);
          found != variables_.end()) {
        return of_variable(found->second, is_loaded);
      }
    }
    return Origin::unknown;
  }

  Origin of_variable(const Variable& variable, bool is_loaded) {
    if (variable.is_pointer && !is_loaded) {
      return Origin::pointer;
    }
    if (!variable.initialiser.empty() && !is_loaded) {
      return of_sum(variable.initialiser);
    }
    return variable.is_wide ? Origin::wide_integer : Origin::unknown;
  }

  std::unordered_map<std::string_view, Variable> variables_;
  int steps_ = 0;
};

}  // namespace

bool holds_addresses(NodeSpan parameter, const Program& program) {
  const NodeSpan type = type_of(parameter);
  // `T name[]` is a pointer, whose address space is not counted with a `*`.
  size_t count =
      at(parameter, type.size() + 1).is(Group::brackets) &&
              std::cmp_greater(
                  std::ranges::count_if(parameter, &Node::is_address_space),
                  count_indirections(type))
          ? 1
          : 0;
  for (const NodeSpan part : parts_of(type, program)) {
    count += count_indirections(part);
  }
  return count > 1;
}

bool holds_wide_integers(NodeSpan parameter, const Program& program) {
  return has_wide_integers(type_of(parameter), program);
}

bool casts_integer_to_address(const Reach& reach, const Program& program) {
  std::vector<NodeSpan> operands;
  for (const Declaration* declaration : reach.all()) {
    for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
      const NodeSpan type = nodes[i].children;
      const Node& before = at(nodes, i - 1);
      const bool is_cast = nodes[i].is(Group::parens)
                               ? !before.is_name()
                               : before.is_any({"reinterpret_cast", "as_type"});
      if (is_cast && is_buffer_pointer(type) && type.back().is("*")) {
        operands.push_back(nodes[i].is(Group::parens)
                               ? first_term(nodes.subspan(i + 1))
                               : only(at(nodes, i + 1)));
      }
    });
  }
  if (operands.empty()) {
    return false;
  }
  Origins origins(reach, program);
  return std::ranges::any_of(operands, [&](NodeSpan operand) {
    return origins.of_operand(operand) == Origins::Origin::wide_integer;
  });
}

}  // namespace metalloid::msl
