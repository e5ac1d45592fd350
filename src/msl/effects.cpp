#include "msl/effects.h"

#include <algorithm>

#include "msl/syntax/statements.h"

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

std::string_view without_internal_prefix(std::string_view name) {
  constexpr std::string_view prefix = "__metal_";
  return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

bool is_called(NodeSpan nodes, size_t index) {
  const size_t next = index + (at(nodes, index + 1).is(Group::angles) ? 2 : 1);
  return at(nodes, next).is(Group::parens);
}

bool can_change_arguments(const Declaration& function, bool is_method) {
  const NodeSpan head = function.head();
  if (is_method && !has_word(head, "static") &&
      find_word(head, "const", function.parameters_at) == head.size()) {
    return true;
  }
  return std::ranges::any_of(function.parameters(), [](NodeSpan parameter) {
    return (has_word(parameter, "&") || has_word(parameter, "*")) &&
           !has_word(parameter, "const") && !has_word(parameter, "constant");
  });
}

bool has_spinning_loop(const Statement& statement, const EffectTable& table) {
  if (statement.kind == Statement::Kind::loop) {
    return table.of_loop(flatten(statement)).spin;
  }
  // A loop in a lambda is inside a simple statement.
  const NodeSpan head = statement.head;
  if ((mentions(head, "for") || mentions(head, "while")) &&
      table.of_loop(head).spin) {
    return true;
  }
  return std::ranges::any_of(statement.children, [&](const Statement& child) {
    return has_spinning_loop(child, table);
  });
}

}  // namespace

Effects& Effects::operator|=(const Effects& other) {
  simd = simd || other.simd;
  barrier = barrier || other.barrier;
  shared_access = shared_access || other.shared_access;
  spin = spin || other.spin;
  mutation = mutation || other.mutation;
  return *this;
}

bool is_lambda_body(NodeSpan nodes, size_t index) {
  if (!nodes[index].is(Group::braces)) {
    return false;
  }
  size_t before = index - 1;
  while (before < index && !nodes[before].is(Group::brackets) &&
         !nodes[before].is(Group::braces) &&
         !nodes[before].is_any({";", "=", ","})) {
    --before;
  }
  const Node& subject = at(nodes, before - 1);
  return at(nodes, before).is(Group::brackets) && !subject.is_name() &&
         !subject.is(Group::brackets) && !subject.is(Group::parens);
}

EffectTable::EffectTable(const Reach& reach, const Program& library)
    : library_(library) {
  NameSet records;
  std::unordered_set<const Declaration*> methods;
  for (const Declaration* declaration : reach.all()) {
    if (declaration->kind == Kind::record) {
      records.insert(declaration->name());
      for (const Declaration& member : declaration->members) {
        methods.insert(&member);
      }
    }
    for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
      uses_atomics_ = uses_atomics_ || (is_called(nodes, i) &&
                                        library.has_function(nodes[i].text) &&
                                        of_call(nodes[i].text).shared_access);
    });
  }
  for (const Declaration* declaration : reach.all()) {
    if (declaration->kind == Kind::function &&
        !records.contains(declaration->name())) {
      functions_[declaration->name()].mutation |=
          can_change_arguments(*declaration, methods.contains(declaration));
    }
  }
  // Which accesses are volatile is a matter of types, so any may be.
  unnamed_.shared_access = reach.names("volatile");
  do {
    has_changed_ = false;
    for (const Declaration* declaration : reach.all()) {
      update(*declaration, records);
    }
  } while (has_changed_);
}

void EffectTable::update(const Declaration& function, const NameSet& records) {
  const auto merge = [&](Effects& into, Effects more) {
    more.mutation = false;
    const Effects before = into;
    has_changed_ = (into |= more) != before || has_changed_;
  };
  Effects effects = of(function.nodes);
  const bool is_function = function.kind == Kind::function;
  if (is_function && function.has_body() && effects.shared_access &&
      !effects.spin) {
    effects.spin = has_spinning_loop(
        parse_block(function.nodes[function.body_at].children), *this);
  }
  merge(overall_, effects);
  const bool is_named = is_function && function.name() != "operator" &&
                        !records.contains(function.name());
  if (function.kind != Kind::alias) {
    merge(is_named ? functions_[function.name()] : unnamed_, effects);
  }
  for_each_node(function.nodes, [&](NodeSpan nodes, size_t i) {
    if (is_lambda_body(nodes, i)) {
      Effects lambda = of(nodes[i].children);
      lambda.spin = effects.spin && lambda.shared_access;
      merge(unnamed_, lambda);
    } else if (is_function && nodes[i].is_identifier() &&
               !is_called(nodes, i) && functions_.contains(nodes[i].text) &&
               nodes[i].text != function.name()) {
      merge(unnamed_, functions_[nodes[i].text]);
    }
  });
}

Effects EffectTable::of_call(std::string_view name) const {
  Effects effects;
  if (const auto found = functions_.find(name); found != functions_.end()) {
    effects = found->second;
  }
  const std::string_view stem = without_internal_prefix(name);
  const bool is_simd = stem.starts_with("simd") || stem.starts_with("quad_");
  const bool is_atomic = stem.starts_with("atomic_");
  const bool is_barrier = stem == "threadgroup_barrier";
  if ((is_simd || is_atomic || is_barrier) && library_.has_function(name)) {
    effects |= {.simd = is_simd,
                .barrier = is_barrier,
                .shared_access = is_atomic,
                .mutation = is_atomic};
  }
  return effects;
}

Effects EffectTable::of_named_calls(NodeSpan nodes) const {
  Effects effects;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].is_identifier()) {
      effects |= of_named_calls(nodes[i].children);
    } else if (is_called(nodes, i)) {
      effects |= of_call(nodes[i].text);
    }
  }
  return effects;
}

Effects EffectTable::of(NodeSpan nodes) const {
  Effects effects = of_named_calls(nodes);
  // A barrier excuses code from rejoining, so only a certain one counts.
  Effects possible = unnamed_;
  possible.barrier = false;
  return effects |= possible;
}

Effects EffectTable::of_loop(NodeSpan nodes) const {
  Effects effects = of(nodes);
  effects.spin = effects.spin || effects.shared_access;
  return effects;
}

}  // namespace metalloid::msl
