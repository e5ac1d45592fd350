#include "msl/loops/region.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/format.h"
#include "msl/loops/guard.h"
#include "msl/loops/locals.h"
#include "msl/lower/bodies.h"
#include "msl/lower/expressions.h"
#include "msl/lower/threadgroup.h"

namespace metalloid::msl::loops {
namespace {

using Storage = Variable::Storage;

// g++ can take longer over one of them than over a whole kernel on fibers.
constexpr size_t max_loops = 32;

const Variable* variable_declared_by(const Step& step) {
  const std::vector<Variable*>& declared = step.facts.declared;
  return !declared.empty() && declared[0]->home == &step ? declared[0]
                                                         : nullptr;
}

bool is_only_replayed(const Step* step) {
  const Facts& facts = step->facts;
  return std::ranges::any_of(
      facts.declared.empty() ? facts.written : facts.declared,
      [](const Variable* set) { return set->storage == Storage::replayed; });
}

Nodes lambda(std::string_view parameters, NodeSpan statements) {
  return code(formatted("[&](const ::__rt::Thread& __me{}) "
                        "__attribute__((always_inline)) {{ $ }}",
                        parameters),
              {statements});
}

/// A copy is better than a reference, since it can stay in registers.
Nodes binding_of(const Variable& stored) {
  return code(formatted(
      "{} {} = {}[__me];",
      stored.is_movable() ? formatted("__kind{}", stored.home->order) : "auto&",
      stored.name, RegionWriter::array_of(stored)));
}

/// Puts back the copies that the steps have set.
Nodes stores_after(std::span<const Step* const> steps) {
  std::map<size_t, const Variable*> changed;
  for (const Step* step : steps) {
    for (const auto* list : {&step->facts.declared, &step->facts.written}) {
      for (const Variable* variable : *list) {
        if (variable->storage == Storage::stored && variable->is_movable()) {
          changed[variable->home->order] = variable;
        }
      }
    }
  }
  std::string text;
  for (const auto& [order, variable] : changed) {
    text += formatted("{}.put(__me, {});", RegionWriter::array_of(*variable),
                      variable->name);
  }
  return code(text);
}

}  // namespace

std::string RegionWriter::array_of(const Variable& variable) {
  return formatted("__each{}", variable.home->order);
}

Nodes RegionWriter::lowered(Statement statement, const Step& step) const {
  lower_statement(statement, body_.scope, step.parent == &body_.root);
  return flatten(std::move(statement));
}

Nodes RegionWriter::shape_check(const Step& step) const {
  const Variable* variable = variable_declared_by(step);
  if (variable == nullptr || !variable->is_presumed) {
    return {};
  }
  const bool is_pointer = variable->shape == Variable::Shape::pointer;
  const bool is_relied_on =
      is_pointer || variable->storage == Storage::replayed ||
      (variable->storage == Storage::shared &&
       (!variable->is_const || body_.references.has_operators()));
  return code(is_relied_on ? formatted("static_assert(__ml::{}<decltype({})>);",
                                       is_pointer ? "IsPointer" : "IsNumber",
                                       variable->name)
                           : "");
}

Nodes RegionWriter::shared(const Step& step) const {
  const Nodes& head = step.statement.head;
  if (step.kind == Step::Kind::definition && step.parent == &body_.root &&
      !body_.is_whole && declares_threadgroup_storage(head)) {
    return lower_threadgroup_storage(head, GroupStorage::in_frame);
  }
  return code("$ $", {lowered(step.statement, step), shape_check(step)});
}

Nodes RegionWriter::condition_of(const Step& branch) const {
  const Nodes& test = branch.statement.head;
  return branch.is_constexpr ? lower_constant_expressions(test, body_.scope)
                             : lower_expressions(test, body_.scope);
}

/// Declares the variables, as they are ahead of the step at `before`. Code that
/// is only there for its types may also run the declarations of locals again.
Nodes RegionWriter::bindings(Variables needed, size_t before,
                             bool is_for_types) const {
  std::unordered_set<const Variable*> seen;
  std::map<size_t, Nodes> by_order;
  while (!needed.empty()) {
    const Variable& variable = *needed.back();
    needed.pop_back();
    if (variable.home == nullptr || variable.home->order >= before ||
        !seen.insert(&variable).second) {
      continue;
    }
    std::vector<const Step*> steps = {variable.home};
    if (variable.storage == Storage::stored) {
      by_order[variable.home->order] = binding_of(variable);
      continue;
    }
    if (variable.storage == Storage::replayed) {
      steps.insert(steps.end(), variable.writers.begin(),
                   variable.writers.end());
    } else if (variable.storage == Storage::shared || !is_for_types) {
      continue;
    }
    for (const Step* step : steps) {
      if (step->order < before) {
        by_order[step->order] =
            code("$ $", {lowered(step->statement, *step), shape_check(*step)});
        needed.insert(needed.end(), step->facts.mentioned.begin(),
                      step->facts.mentioned.end());
      }
    }
  }
  Nodes nodes;
  for (const auto& [order, text] : by_order) {
    append(nodes, text);
  }
  return nodes;
}

Nodes RegionWriter::array_for(const Variable& variable) const {
  const Step& home = *variable.home;
  const Local local = locals_of(home.statement.head, body_.scope).at(0);
  const Nodes type = code(formatted("__kind{}", home.order));
  const Nodes array =
      code(formatted("::__rt::Each<$> {};", array_of(variable)), {type});
  bool is_spelt_out =
      !has_word(local.specifiers, "auto") &&
      (local.bounds.empty() || !local.bounds[0].children.empty());
  for (const NodeSpan part : {local.specifiers, local.bounds}) {
    for_each_node(part, [&](NodeSpan nodes, size_t i) {
      const Variable* named = body_.variable_at(nodes[i]);
      is_spelt_out = is_spelt_out && (named == nullptr || named->is_uniform);
    });
  }
  if (is_spelt_out) {
    return code("typedef $ $ $ $; $",
                {local.specifiers, local.prefix, type,
                 lower_expressions(local.bounds, body_.scope), array});
  }
  const Variables inputs(home.facts.mentioned.begin(),
                         home.facts.mentioned.end());
  const Nodes probe = code(formatted("__probe{}", home.order));
  const Nodes statements = code("$ $ return ::__rt::TypeOf<decltype($)>();",
                                {bindings(inputs, home.order, true),
                                 lowered(home.statement, home), local.name});
  return code(
      "auto $ = $; typedef typename decltype($(::__rt::Thread()))::Type $; $",
      {probe, lambda("", statements), probe, type, array});
}

/// Builds a stored variable in its place, so that its address stays true.
Nodes RegionWriter::construction(const Variable& variable,
                                 NodeSpan declaration) const {
  const Local local =
      locals_of(variable.home->statement.head, body_.scope).at(0);
  const size_t start = local.name.data() -
                       variable.home->statement.head.data() + 1 +
                       local.bounds.size();
  const NodeSpan initialiser = declaration.subspan(
      start, local.initialiser.empty() ? 0 : declaration.size() - start - 1);
  const Nodes type = code(formatted("__kind{}", variable.home->order));
  const Node& first = at(initialiser, 0);
  Nodes value = code("$ $", {type, initialiser});
  if (initialiser.empty()) {
    value = code("::__rt::Slot<$>", {type});
  } else if (first.is("=") || local.is_reference()) {
    value = code("::__rt::Slot<$>{$}",
                 {type, first.is("=") ? initialiser.subspan(1)
                                      : NodeSpan(first.children)});
  }
  return code(formatted("::new ({}.place_of(__me)) $; $", array_of(variable)),
              {value, binding_of(variable)});
}

Statement RegionWriter::for_thread(const Statement& statement,
                                   bool notes_returns) {
  Statement result{statement.kind,
                   hints_.add_to(statement.head),
                   {},
                   hints_.add_to(statement.tail)};
  for (const Statement& child : statement.children) {
    result.children.push_back(for_thread(child, notes_returns));
  }
  if (notes_returns && at(statement.head, 0).is("return")) {
    return {Statement::Kind::block,
            {},
            {{Statement::Kind::simple, code("__stays[__me] = 0;")},
             std::move(result)}};
  }
  return result;
}

Nodes RegionWriter::region(std::span<const Step* const> steps,
                           std::string_view threads, bool notes_returns) {
  if (std::ranges::all_of(steps, is_only_replayed)) {
    return {};
  }
  if (++loop_count_ > max_loops) {
    throw Obstacle{
        steps[0]->location,
        formatted("it would be more than {} loops, which are slow to compile",
                  max_loops)};
  }
  Nodes arrays;
  Nodes tests;
  Nodes statements = code(notes_returns ? "__stays[__me] = 1;" : "");
  Variables needed;
  for (const Step* step : steps) {
    needed.insert(needed.end(), step->facts.mentioned.begin(),
                  step->facts.mentioned.end());
    if (step->kind == Step::Kind::branch) {
      append(statements,
             code("__takes[__me] = bool(($));", {condition_of(*step)}));
      continue;
    }
    Statement statement = for_thread(step->statement, notes_returns);
    if (const auto guard = tests.empty()
                               ? guard_of(step->statement, body_, motion_)
                               : std::nullopt) {
      const Nodes inputs = bindings(guard->inputs, step->order, false);
      for (const Nodes* test : {&guard->rising, &guard->falling}) {
        append(
            tests,
            code("$,", {lambda("", code("$ return bool($);",
                                        {inputs, lower_expressions(
                                                     *test, body_.scope)}))}));
      }
      const Nodes rest = guard->rest.empty()
                             ? code(guard->is_negated ? "false" : "true")
                             : hints_.add_to(guard->rest);
      statement.head[1].children =
          code(guard->is_negated ? "!__inside || $" : "__inside && $", {rest});
      first_guard_ = first_guard_.value_or(step->location);
    }
    Nodes text = lowered(std::move(statement), *step);
    const Variable* declared = variable_declared_by(*step);
    if (declared != nullptr && declared->storage == Storage::stored) {
      append(arrays, array_for(*declared));
      text = declared->is_movable() ? text : construction(*declared, text);
    }
    append(statements, std::move(text));
    append(statements, shape_check(*step));
  }
  Nodes turn = bindings(needed, steps[0]->order, false);
  append(turn, std::move(statements));
  append(turn, stores_after(steps));
  return code(formatted("$ ::__rt::each(__crew, {}, $ $);", threads),
              {arrays, tests, lambda(", bool __inside", turn)});
}

}  // namespace metalloid::msl::loops
