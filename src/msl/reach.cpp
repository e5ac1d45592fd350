#include "msl/reach.h"

#include <algorithm>

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

bool is_template_parameter(const Declaration& declaration,
                           std::string_view name) {
  return std::ranges::any_of(
      declaration.template_parameters(), [&](NodeSpan parameter) {
        return at(parameter, find_word(parameter, "=") - 1).is(name);
      });
}

/// Whether the language can call it without the code naming it.
bool is_called_implicitly(const Declaration& method,
                          const Declaration& record) {
  const std::string_view name = method.name();
  return name == "operator" || name == record.name() || name == "begin" ||
         name == "end" || name == "get";
}

}  // namespace

Reach::Reach(const Program& program, Of subject)
    : program_(program), subject_(subject) {
  for (const Item& item : program.items) {
    const Declaration& declaration = *item.declaration;
    if (declaration.kind == Kind::other) {
      add(declaration);
    }
  }
}

void Reach::add(const Declaration& declaration) {
  if (kept_.insert(&declaration).second) {
    order_.push_back(&declaration);
  }
}

void Reach::close() {
  do {
    while (expanded_ < order_.size()) {
      expand(*order_[expanded_++]);
    }
    for (const Item* item : program_.named("operator")) {
      if (!holds(*item->declaration) && could_be_called(*item->declaration)) {
        add(*item->declaration);
      }
    }
  } while (expanded_ < order_.size());
}

void Reach::visit(NodeSpan nodes, bool sees_internals) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].is_identifier()) {
      follow(nodes, i, sees_internals);
    } else {
      visit(nodes[i].children, sees_internals);
    }
  }
}

void Reach::follow(NodeSpan nodes, size_t index, bool sees_internals) {
  const std::string& name = nodes[index].text;
  const auto [mention, is_new] = mentioned_.try_emplace(name);
  if (is_new) {
    const auto [first, last] = waiting_methods_.equal_range(name);
    std::for_each(first, last,
                  [&](const auto& method) { add(*method.second); });
  }
  if (name == "operator") {
    return;
  }
  const Node& before = at(nodes, index - 1);
  const Node& after = at(nodes, index + 1);
  const bool is_member = before.is_any({".", "->"});
  const bool is_call = after.is(Group::parens) || after.is(Group::angles);
  sees_internals =
      sees_internals || subject_ == Of::source ||
      (before.is("::") && at(nodes, index - 2).text.starts_with("__"));
  uint32_t way = 0;
  for (const bool fact :
       {is_member, before.is("."), is_call, sees_internals, nodes.size() > 1}) {
    way = 2 * way + (fact ? 1 : 0);
  }
  if ((mention->second & 1U << way) != 0) {
    return;
  }
  mention->second |= 1U << way;
  for (const Item* item : program_.named(name)) {
    const Declaration& declaration = *item->declaration;
    if (holds(declaration) || (item->is_internal() && !sees_internals)) {
      continue;
    }
    // `-> T` is also a return type.
    const bool is_method =
        at(declaration.nodes, declaration.name_at - 1).is("::") &&
        !at(declaration.nodes, 0).is("using");
    const bool is_hidden =
        is_member && !is_method &&
        (before.is(".") || declaration.kind == Kind::function);
    const bool is_variable =
        !is_call && nodes.size() > 1 && declaration.is_kernel();
    if ((!is_hidden || (is_call && before.is("->"))) && !is_variable) {
      add(declaration);
    }
  }
}

void Reach::expand(const Declaration& declaration) {
  visit(declaration.nodes, true);
  for (const Declaration& member : declaration.members) {
    if (subject_ == Of::library || member.kind != Kind::function ||
        is_called_implicitly(member, declaration) || names(member.name())) {
      add(member);
    } else {
      waiting_methods_.emplace(member.name(), &member);
    }
  }
}

bool Reach::could_be_called(const Declaration& operator_function) const {
  bool names_a_type = false;
  bool names_one_in_use = false;
  const NodeSpan head = operator_function.head();
  const bool is_method = at(head, operator_function.name_at - 1).is("::");
  for_each_node(
      is_method ? head : head[operator_function.parameters_at].children,
      [&](NodeSpan nodes, size_t i) {
        const std::string& name = nodes[i].text;
        if (program_.has_type(name) &&
            !is_template_parameter(operator_function, name)) {
          names_a_type = true;
          names_one_in_use = names_one_in_use || is_type_in_use(name);
        }
      });
  return names_one_in_use || !names_a_type;
}

// An alias may be for a type that the code knows by another name.
bool Reach::is_type_in_use(std::string_view name) const {
  std::vector<std::string_view> pending = {name};
  NameSet seen = {name};
  while (!pending.empty()) {
    const std::string_view type = pending.back();
    pending.pop_back();
    for (const Item* item : program_.named(type)) {
      const Declaration& declaration = *item->declaration;
      if (holds(declaration)) {
        return true;
      }
      if (declaration.kind != Kind::alias) {
        continue;
      }
      bool names_a_type = false;
      for_each_node(declaration.nodes, [&](NodeSpan nodes, size_t i) {
        const std::string& other = nodes[i].text;
        if (other != type && program_.has_type(other)) {
          names_a_type = true;
          if (seen.insert(other).second) {
            pending.emplace_back(other);
          }
        }
      });
      if (!names_a_type) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace metalloid::msl
