#include "msl/effects.h"

#include <algorithm>
#include <array>

#include "msl/library_index.h"

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

constexpr std::array<std::string_view, 4> matrix_operations = {
    "simdgroup_load", "simdgroup_store", "simdgroup_multiply",
    "simdgroup_multiply_accumulate"};

std::string_view without_internal_prefix(std::string_view name) {
  constexpr std::string_view prefix = "__metal_";
  return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

bool is_called(NodeSpan nodes, size_t index) {
  const size_t next = index + (at(nodes, index + 1).is(Group::angles) ? 2 : 1);
  return at(nodes, next).is(Group::parens);
}

/// Whether a body assigns nothing and calls nothing, as an accessor's does.
bool only_reads(NodeSpan body) {
  bool reads = true;
  for_each_node(body, [&](NodeSpan nodes, size_t i) {
    const Node& node = nodes[i];
    const bool assigns = node.kind == TokenKind::punctuator &&
                         node.text.ends_with('=') &&
                         !node.is_any({"==", "!=", "<=", ">="});
    reads = reads && !assigns && !node.is_any({"++", "--"}) &&
            !(node.is_name() && is_called(nodes, i));
  });
  return reads;
}

bool can_change_arguments(const Declaration& function, bool is_method) {
  if (function.has_body() &&
      only_reads(function.nodes[function.body_at].children)) {
    return false;
  }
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

/// Adds the `f` of `Function f` or of `float (*f)(float)`.
void add_value_parameter(NodeSpan parameter, NameSet& names) {
  if (at(parameter, 0).is_any({"typename", "class"}) &&
      !has_word(parameter, "::")) {
    return;
  }
  const NodeSpan declarator = parameter.first(find_word(parameter, "="));
  const NodeSpan inner = at(declarator, declarator.size() - 2).children;
  const bool is_spelt_out =
      at(declarator, declarator.size() - 1).is(Group::parens);
  const NodeSpan named = !is_spelt_out ? declarator
                         : inner.empty()
                             ? declarator.first(declarator.size() - 1)
                             : inner;
  names.insert(at(named, named.size() - 1).text);
}

}  // namespace

Effects& Effects::operator|=(const Effects& other) {
  simd = simd || other.simd;
  barrier = barrier || other.barrier;
  atomic = atomic || other.atomic;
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

EffectTable::EffectTable(const Reach& reach, NodeSpan reference,
                         Matrices matrices)
    : library_functions_(library_index().functions), matrices_(matrices) {
  NameSet records;
  std::unordered_set<const Declaration*> methods;
  for (const Declaration* declaration : reach.all()) {
    if (declaration->kind == Kind::record) {
      records.insert(declaration->name());
      for (const Declaration& member : declaration->members) {
        methods.insert(&member);
      }
    }
    for (const NodeSpan parameter : declaration->template_parameters()) {
      add_value_parameter(parameter, value_parameters_);
    }
  }
  for (const Declaration* declaration : reach.all()) {
    if (declaration->kind == Kind::function &&
        !records.contains(declaration->name())) {
      functions_[declaration->name()].mutation |=
          can_change_arguments(*declaration, methods.contains(declaration));
    }
  }
  const Callers callers = callers_in(reach);
  do {
    has_changed_ = false;
    for (const Declaration* declaration : reach.all()) {
      update(*declaration, records);
    }
    note_template_arguments(reference);
    pass_to_callers(callers);
  } while (has_changed_);
  overall_.simd =
      overall_.simd || std::ranges::any_of(matrix_operations, [&](auto name) {
        return reach.names(name);
      });
}

EffectTable::Callers EffectTable::callers_in(const Reach& reach) const {
  Callers callers;
  for (const Declaration* caller : reach.all()) {
    if (caller->kind != Kind::function || caller->name() == "operator" ||
        !functions_.contains(caller->name())) {
      continue;
    }
    for_each_node(caller->nodes, [&](NodeSpan nodes, size_t i) {
      if (is_called(nodes, i) && functions_.contains(nodes[i].text)) {
        callers[nodes[i].text].insert(caller->name());
      }
    });
  }
  return callers;
}

// Without this, each call in a chain would take a pass over all the code.
void EffectTable::pass_to_callers(const Callers& callers) {
  std::vector<std::string_view> pending;
  for (const auto& callee : callers) {
    pending.push_back(callee.first);
  }
  while (!pending.empty()) {
    const std::string_view callee = pending.back();
    pending.pop_back();
    for (const std::string_view caller : callers.at(callee)) {
      const Effects before = functions_[caller];
      merge(functions_[caller], functions_[callee]);
      if (functions_[caller] != before && callers.contains(caller)) {
        pending.push_back(caller);
      }
    }
  }
}

void EffectTable::merge(Effects& into, Effects more) {
  more.mutation = false;
  const Effects before = into;
  has_changed_ = (into |= more) != before || has_changed_;
}

void EffectTable::note_template_arguments(NodeSpan all) {
  for (const Node& node : all) {
    if (!node.is(Group::angles)) {
      note_template_arguments(node.children);
      continue;
    }
    for_each_node(node.children, [&](NodeSpan nodes, size_t i) {
      if (const auto found = functions_.find(nodes[i].text);
          found != functions_.end()) {
        merge(passed_, found->second);
      }
    });
  }
}

void EffectTable::update(const Declaration& function, const NameSet& records) {
  const Effects effects = of(function.nodes);
  const bool is_function = function.kind == Kind::function;
  merge(overall_, effects);
  const bool is_named = is_function && function.name() != "operator" &&
                        !records.contains(function.name());
  note_template_arguments(is_function ? NodeSpan() : function.nodes);
  if (function.kind != Kind::alias) {
    merge(is_named ? functions_[function.name()] : unnamed_, effects);
  }
  for_each_node(function.nodes, [&](NodeSpan nodes, size_t i) {
    if (is_lambda_body(nodes, i)) {
      merge(unnamed_, of(nodes[i].children));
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
  if (value_parameters_.contains(name)) {
    effects |= {.simd = passed_.simd, .atomic = passed_.atomic};
  }
  if (matrices_ == Matrices::left_out &&
      std::ranges::count(matrix_operations, name) != 0) {
    return effects;
  }
  const std::string_view stem = without_internal_prefix(name);
  const bool is_simd = stem.starts_with("simd") || stem.starts_with("quad_") ||
                       stem == "get_thread_index_in_simdgroup";
  const bool is_atomic = stem.starts_with("atomic_");
  const bool is_barrier = stem == "threadgroup_barrier";
  if ((is_simd || is_atomic || is_barrier) &&
      library_functions_.contains(name)) {
    effects |= {.simd = is_simd,
                .barrier = is_barrier,
                .atomic = is_atomic,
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
  // A barrier excuses lanes from a vote, so only a certain one counts.
  Effects possible = unnamed_;
  possible.barrier = false;
  return effects |= possible;
}

}  // namespace metalloid::msl
