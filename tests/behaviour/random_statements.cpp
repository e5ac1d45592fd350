#include "behaviour/random_statements.h"

#include <algorithm>

#include "base/format.h"

namespace metalloid::test::flow {
namespace {

using enum DType;

// Every write to threadgroup memory stands between two of these, so any other
// statement may read it.
Statement barrier() {
  return no_effect("threadgroup_barrier(mem_flags::mem_threadgroup);\n");
}

Statement declared(std::string_view type, const Variable& variable,
                   const Expression& value) {
  const Statement first = assign(variable, "=", value);
  return spelled(formatted("{} {}", type, first.text), first);
}

Statement declared(const Variable& variable, const Expression& value) {
  return declared(msl_name_of(variable.type), variable, value);
}

Statement incremented(const Place& target) {
  return spelled(formatted("++{};\n", target.text),
                 assign(target, "+=", unsigned_literal(1)));
}

template <class Test>
std::optional<Known> pick_variable(Dice& dice, const Scope& scope, Test test) {
  std::vector<Known> choices;
  std::ranges::copy_if(scope.variables, std::back_inserter(choices), test);
  return choices.empty() ? std::nullopt : std::optional(dice.pick(choices));
}

void forget(Scope& scope, std::string_view name) {
  std::erase_if(scope.variables,
                [&](const Known& variable) { return variable.name == name; });
}

/// Under what type a helper takes each of the kernel's variables.
struct PassedOn {
  const char* name;
  const char* type;
  bool is_for_effects;
};
constexpr PassedOn passed_on[] = {{"id", "uint", false},
                                  {"words", "device const uint*", false},
                                  {"tid", "uint", false},
                                  {"lane", "uint", false},
                                  {"size", "uint", false},
                                  {"history", "thread uint&", true},
                                  {"tile", "threadgroup uint*", true},
                                  {"sheet", "threadgroup float*", true}};

}  // namespace

RandomExpressions RandomStatements::values(const Scope& scope, Spread spread,
                                           int depth) {
  // Compiling takes nearly all the time, so most expressions are small.
  return {dice_, features_, scope, spread,
          depth > 0 && !dice_.one_in(3) ? depth - 1 : depth};
}

Spread RandomStatements::flow_spread(const Scope& scope, bool is_rare) {
  if (dice_.one_in(scope.flow == Spread::thread ? 1 : 3) ||
      (is_rare && !features_.rare_uniform_flow)) {
    return dice_.one_in(5) && scope.flow == Spread::thread ? Spread::group
                                                           : Spread::thread;
  }
  return features_.simd_flow > Spread::group && dice_.one_in(3)
             ? Spread::simdgroup
             : Spread::group;
}

Known RandomStatements::new_local(DType type, Spread spread, uint32_t length) {
  return {{formatted("v{}", names_++), type, Variable::Owner::thread, length},
          spread,
          false,
          true};
}

Statement RandomStatements::recorded(const Scope& scope,
                                     const Expression& value) {
  Expression bits = value;
  if (is_real(value.type)) {
    bits = cast(int32, binary(value, "*", literal(value.type, 16)));
  } else if (size_bytes(value.type) == 8) {
    bits = binary(value, "%", literal(uint64, 4294967291));
  }
  const bool is_pure = scope.find("history") == nullptr;
  const Place history = scope.named(is_pure ? "hash" : "history");
  // This can be inverted, so no later step hides a wrong value.
  return assign(history, "=",
                binary(binary(history, "^", as(uint32, bits)), "*",
                       unsigned_literal(2654435761)));
}

Statement RandomStatements::declaration(Scope& scope) {
  const DType type = random_type(dice_);
  const Spread spread = std::max(
      scope.flow, dice_.one_in(4) ? flow_spread(scope) : Spread::thread);
  Known variable =
      new_local(type, spread, dice_.one_in(4) ? dice_.between(2, 3) : 0);
  variable.is_writable =
      spread == Spread::thread || features_.hidden_uniformity;
  if (features_.rare_declarations && scope.first_own > 0 && dice_.one_in(3) &&
      scope.variables[scope.first_own - 1].is_local) {
    variable.name = scope.variables[--scope.first_own].name;
    forget(scope, variable.name);
  }
  std::vector<Statement> steps;
  std::string list;
  for (uint32_t i = 0; i < variable.length; ++i) {
    const Expression value = values(scope, spread, 1).storable(type);
    steps.push_back(assign({variable, unsigned_literal(i)}, "=", value));
    list += (i == 0 ? "" : ", ") + value.text;
  }
  const std::string_view type_name = msl_name_of(type);
  Statement result = spelled(formatted("{} {}[{}] = {{{}}};\n", type_name,
                                       variable.name, variable.length, list),
                             sequence(steps));
  if (variable.length == 0) {
    const Expression value = values(scope, spread).storable(type);
    result = declared(variable, value);
    if (dice_.one_in(5)) {
      variable.is_writable = false;
      result.text = "const " + result.text;
    } else if (features_.rare_declarations && dice_.one_in(3)) {
      result = declared(dice_.one_in(2)
                            ? "auto"
                            : formatted("{} {};", type_name, variable.name),
                        variable, value);
    }
  }
  scope.variables.push_back(variable);
  return result;
}

Statement RandomStatements::alias(Scope& scope) {
  const auto target = pick_variable(dice_, scope, [](const Known& variable) {
    return variable.is_local && variable.is_writable;
  });
  if (!target || !features_.rare_declarations) {
    return declaration(scope);
  }
  Known other = *target;
  other.name = formatted("v{}", names_++);
  const bool is_reference = other.length == 0 && dice_.one_in(2);
  const bool takes_address = other.length == 0 && !is_reference;
  other.length = takes_address ? 1 : other.length;
  scope.variables.push_back(other);
  return no_effect(formatted("thread {}{} {} = {}{};\n",
                             msl_name_of(other.type), is_reference ? "&" : "*",
                             other.name, takes_address ? "&" : "",
                             target->name));
}

Statement RandomStatements::assignment(const Scope& scope) {
  const auto variable = pick_variable(dice_, scope, [&](const Known& known) {
    return known.is_writable && known.spread >= scope.flow;
  });
  if (!variable) {
    return recorded(scope, values(scope).integer());
  }
  const RandomExpressions make = values(scope, variable->spread);
  const Place target = make.place_in(*variable);
  const DType type = target.type;
  if (is_real(type) || type == boolean || dice_.one_in(3)) {
    return assign(target, "=", make.storable(type));
  }
  const uint64_t kind = dice_.between(0, 7);
  if (kind == 0) {
    const std::string_view symbol = dice_.pick({"/=", "%="});
    return assign(target, symbol, make.divisor());
  }
  if (kind == 1) {
    return assign(target, ">>=", make.below(unsigned_literal(5)));
  }
  if (kind == 2 || has_sign(common_type(type, type))) {
    return assign(target, "^=", make.integer());
  }
  if (kind == 3) {
    return incremented(target);
  }
  const std::string_view symbol = dice_.pick({"+=", "+=", "-=", "*="});
  return assign(target, symbol, make.storable(type));
}

Statement RandomStatements::branch(const Scope& scope, int depth) {
  const Spread spread = flow_spread(scope);
  const Condition test = holds(values(scope, spread).test());
  const Block yes = block(scope, spread, depth);
  return dice_.one_in(2) ? when(test, yes)
                         : when(test, yes, block(scope, spread, depth));
}

Statement RandomStatements::selection(Scope scope, int depth) {
  const Spread spread = flow_spread(scope, true);
  const Expression label = values(scope, spread, 1).below(unsigned_literal(3));
  scope.break_flow = std::max(scope.flow, spread);
  std::vector<Block> bodies;
  for (int i = 0; i < 3; ++i) {
    const Block body = block(scope, spread, i == 0 ? depth : 0);
    bodies.push_back(dice_.one_in(4) ? body : Block{body, break_out()});
  }
  return cases(label, bodies);
}

Statement RandomStatements::loop(Scope scope, int depth) {
  const uint64_t kind = dice_.between(0, 6);
  const Spread spread = flow_spread(scope, kind < 2);
  const Spread inside = std::max(scope.flow, spread);
  scope.flow = inside;
  scope.break_flow = scope.continue_flow = inside;
  const Expression turns = values(scope, spread, 1).below(unsigned_literal(4));
  const Known counter = new_local(kind == 2 ? int32 : uint32, inside);
  const Place i(counter);
  scope.first_own = scope.variables.size();
  scope.variables.push_back(counter);
  // The body of a `for` may not declare the counter's name again.
  scope.variables.back().is_local = false;
  const Block body = block(scope, spread, depth);
  const Expression zero = literal(counter.type, 0);
  switch (kind) {
    case 0:
    case 1: {
      const Condition test = holds(binary(binary(i, "<", unsigned_literal(3)),
                                          "&&", values(scope, spread).test()));
      const Block counted{incremented(i), body};
      return Block{declared(counter, zero), kind == 0
                                                ? loop_while(test, counted)
                                                : do_while(counted, test)};
    }
    case 2:
      return loop_for(declared(counter, turns), holds(binary(i, ">=", zero)),
                      assign(i, "-=", literal(int32, 1)), body);
    case 3:
      return loop_for(
          declared(counter, binary(turns, "+", unsigned_literal(2))),
          holds(binary(i, ">", zero)), assign(i, ">>=", literal(int32, 1)),
          body);
    case 4:
      return loop_for(declared(counter, turns),
                      holds(binary(i, "<", unsigned_literal(5))),
                      assign(i, "+=", unsigned_literal(2)), body);
    default:
      return loop_for(
          declared(counter, zero),
          holds(binary(i, "<", kind == 5 ? turns : unsigned_literal(3))),
          incremented(i), body);
  }
}

Statement RandomStatements::waiting_loop(Scope scope, int depth) {
  if (!features_.atomics || scope.function != nullptr) {
    return assignment(scope);
  }
  scope.break_flow = scope.continue_flow = Spread::thread;
  return depth < 0 || dice_.one_in(2)
             ? compare_exchange_loop()
             : atomic_load_loop(block(scope, Spread::thread, depth));
}

Statement RandomStatements::way_out(const Scope& scope) {
  if (scope.function == nullptr) {
    return sequence({assign({*scope.find("out"), scope.named("id")}, "=",
                            scope.named("history")),
                     spelled("return;\n", leave())});
  }
  const Variable& result = scope.function->result;
  Expression value = values(scope).storable(result.type);
  if (!scope.function->has_effects) {
    value = binary(scope.named("hash"), "+", value);
  }
  return spelled(formatted("return {};\n", value.text),
                 sequence({assign(result, "=", value), leave()}));
}

Statement RandomStatements::jump(const Scope& scope) {
  const uint64_t kind = dice_.between(0, 4);
  const std::optional<Spread> allowed = kind < 2   ? scope.break_flow
                                        : kind < 4 ? scope.continue_flow
                                                   : scope.return_flow;
  if (allowed < scope.flow ||
      (allowed != Spread::thread && !features_.uniform_jumps)) {
    return assignment(scope);
  }
  Scope inner = scope;
  inner.flow = *allowed;
  const RandomExpressions make = values(scope, *allowed, 1);
  // A return is rare, or little of a program would run.
  const Expression test = kind < 4 ? make.test()
                                   : binary(make.below(unsigned_literal(7)),
                                            "==", unsigned_literal(3));
  return when(holds(test), {assignment(inner), kind < 2   ? break_out()
                                               : kind < 4 ? next_turn()
                                                          : way_out(inner)});
}

Statement RandomStatements::helper_call(const Scope& scope) {
  if (scope.helpers.empty()) {
    return assignment(scope);
  }
  const Helper& helper = *dice_.pick(scope.helpers);
  const bool is_pure = scope.find("history") == nullptr;
  if (scope.flow > helper.flow || (helper.has_effects && is_pure)) {
    return assignment(scope);
  }
  if (!helper.has_effects) {
    return recorded(scope, values(scope).call(helper));
  }
  const Known& parameter = helper.parameters[0];
  const Known changed = new_local(parameter.type, Spread::thread);
  const Known result = new_local(helper.result.type, Spread::thread);
  return Block{declared(changed, values(scope).storable(changed.type)),
               declared(result, values(scope).call(helper, &changed)),
               spelled("", assign(changed, "=", Place(parameter))),
               recorded(scope, Place(changed)), recorded(scope, Place(result))};
}

Statement RandomStatements::wrapping_access(const Scope& scope) {
  if (scope.function != nullptr) {
    return assignment(scope);
  }
  const Known& words = *scope.find("words");
  const Place id = scope.named("id");
  const Expression step = unsigned_literal(dice_.between(1, 70));
  const Expression biased = binary(id, "+", scope.named("bias"));
  const auto read = [&](const Expression& index) {
    return recorded(scope, Place(words, index));
  };
  const auto guarded = [&](const Expression& index) {
    return when(holds(binary(index, "<", scope.named("count"))), {read(index)});
  };
  switch (dice_.between(0, 7)) {
    case 0:
      return guarded(binary(id, "-", step));
    case 1:
      return guarded(biased);
    case 2:
      return guarded(binary(binary(id, "*", scope.named("back")), "+", step));
    case 3:
      return guarded(binary(id, "*", unsigned_literal((1U << 31) + 1)));
    case 4:
      return read(cast(uint8, binary(biased, "*", step)));
    case 5:
      return read(binary(biased, ">>", literal(int32, 22)));
    case 6:
      return recorded(scope, binary(cast(uint64, biased), "*", step));
    default: {
      const Expression index = binary(cast(int32, id), "-", cast(int32, step));
      return when(holds(binary(index, ">=", literal(int32, 0))), {read(index)});
    }
  }
}

Statement RandomStatements::exchange(const Scope& scope) {
  const Known tile = *scope.find(dice_.pick({"tile", "sheet"}));
  Scope writer = scope;
  forget(writer, tile.name);
  const Place tid = scope.named("tid");
  const Place size = scope.named("size");
  const Expression one = unsigned_literal(1);
  const Expression index = dice_.pick<Expression>(
      {tid, tid, binary(binary(size, "-", one), "-", tid),
       binary(binary(tid, "+", unsigned_literal(37)), "%", size)});
  const bool is_partial = dice_.one_in(3);
  writer.flow = is_partial ? Spread::thread : scope.flow;
  Statement write =
      assign({tile, index}, "=", values(writer).storable(tile.type));
  if (is_partial) {
    write = when(holds(values(writer).test()), {write});
  }
  return sequence({barrier(), write, barrier(),
                   recorded(scope, values(scope).place_in(tile))});
}

Statement RandomStatements::tree_sum(const Scope& scope) {
  const Known& tile = *scope.find("tile");
  const Known counter = new_local(uint32, Spread::group);
  const Place stride(counter);
  const Place tid = scope.named("tid");
  const Expression other = binary(tid, "+", stride);
  const Expression adds = binary(binary(tid, "<", stride), "&&",
                                 binary(other, "<", scope.named("size")));
  const Expression zero = unsigned_literal(0);
  return sequence(
      {barrier(),
       loop_for(
           declared(counter, unsigned_literal(max_threads / 2)),
           holds(binary(stride, ">", zero)),
           assign(stride, "/=", unsigned_literal(2)),
           {when(holds(adds), {assign({tile, tid}, "+=", Place(tile, other))}),
            barrier()}),
       recorded(scope, Place(tile, zero))});
}

Statement RandomStatements::atomic_sum(const Scope& scope) {
  if (!features_.atomics || scope.function != nullptr) {
    return exchange(scope);
  }
  const Variable total("atomic_load_explicit(&total, memory_order_relaxed)",
                       uint32, Variable::Owner::all);
  const Expression value = values(scope).storable(uint32);
  const Statement add{
      {formatted(
           "atomic_fetch_add_explicit(&total, {}, memory_order_relaxed);\n",
           value.text),
       [=](Group& group, Mask active) {
         const Values terms = value.run(group, active);
         uint32_t sum = 0;
         for_each(active, [&](int i) { sum += terms[i]; });
         total.cell(0) = sum;
         return active;
       }}};
  return sequence(
      {barrier(),
       no_effect("atomic_store_explicit(&total, 0u, memory_order_relaxed);\n"),
       barrier(), add, barrier(), recorded(scope, Place(total))});
}

Statement RandomStatements::statement(Scope& scope, int depth) {
  const bool may_nest = --budget_ > 0 && depth > 0;
  if (scope.flow == Spread::group && scope.find("tile") != nullptr &&
      dice_.one_in(4)) {
    const uint64_t kind = dice_.between(0, 5);
    return kind == 0   ? tree_sum(scope)
           : kind == 1 ? atomic_sum(scope)
           : kind == 2 ? barrier()
                       : exchange(scope);
  }

  switch (dice_.between(0, may_nest ? 22 : 10)) {
    case 0:
    case 1:
      return declaration(scope);
    case 2:
      return alias(scope);
    case 3:
    case 4:
      return assignment(scope);
    case 5:
    case 6:
    case 7:
      return jump(scope);
    case 8:
      return helper_call(scope);
    case 9:
      return wrapping_access(scope);
    case 10:
      return waiting_loop(scope, may_nest ? depth - 1 : -1);
    case 11:
      return selection(scope, depth - 1);
    case 12:
    case 13:
    case 14:
    case 15:
      return branch(scope, depth - 1);
    default:
      return loop(scope, depth - 1);
  }
}

std::vector<Statement> RandomStatements::statements(Scope& scope, int depth,
                                                    uint64_t count) {
  std::vector<Statement> list;
  for (uint64_t i = 0; i < count; ++i) {
    if (scope.continue_flow && dice_.one_in(5)) {
      list.push_back(jump(scope));
    }
    list.push_back(statement(scope, depth));
    if (values(scope).may_cooperate() && dice_.one_in(3)) {
      const DType type = dice_.pick({uint32, uint32, uint32, int32, float32});
      list.push_back(recorded(scope, values(scope).cooperative(type)));
    }
  }
  for (size_t i = scope.first_own; i < scope.variables.size(); ++i) {
    const Known& variable = scope.variables[i];
    list.push_back(
        recorded(scope, values(scope, Spread::thread, 0).place_in(variable)));
  }
  return list;
}

Block RandomStatements::block(Scope scope, Spread spread, int depth) {
  scope.flow = std::max(scope.flow, spread);
  scope.first_own = scope.variables.size();
  return Block(statements(scope, depth, dice_.between(1, budget_ > 0 ? 3 : 1)));
}

void RandomStatements::add_helper(Scope& kernel) {
  const bool has_effects = dice_.one_in(2);
  const Spread flow =
      features_.cooperating_helpers ? flow_spread(kernel) : Spread::thread;
  Helper helper{
      .name = formatted("{}_helper{}", prefix_, helpers_.size()),
      .flow = flow,
      .has_effects = has_effects,
      .result = {"result", has_effects ? random_type(dice_) : uint32}};
  Scope scope{.helpers = kernel.helpers,
              .function = &helper,
              .flow = flow,
              .return_flow = flow};
  std::string list;
  for (const Spread spread : {Spread::thread, flow}) {
    Known parameter = new_local(random_type(dice_), spread);
    parameter.is_writable = spread == Spread::thread;
    const std::string_view type = msl_name_of(parameter.type);
    list += has_effects && list.empty()
                ? formatted("thread {}& {}", type, parameter.name)
                : formatted("{}{} {}", list.empty() ? "" : ", ", type,
                            parameter.name);
    helper.parameters.push_back(parameter);
  }
  for (const PassedOn& each : passed_on) {
    const Known* variable = kernel.find(each.name);
    if (variable != nullptr && (has_effects || !each.is_for_effects)) {
      scope.variables.push_back(*variable);
      list += formatted(", {} {}", each.type, each.name);
      helper.passed_on +=
          (helper.passed_on.empty() ? "" : ", ") + variable->name;
    }
  }
  std::vector<Statement> body;
  if (!has_effects) {
    scope.variables.push_back({{"hash", uint32}});
    body.push_back(declared(scope.variables.back(), scope.named("id")));
  }
  scope.first_own = scope.variables.size();
  scope.variables.insert(scope.variables.end(), helper.parameters.begin(),
                         helper.parameters.end());
  budget_ = 3;
  body.push_back(sequence(statements(scope, 2, dice_.between(1, 2))));
  body.push_back(way_out(scope));
  helper.body = Block(body);
  helper_text_ += formatted("{} {}({}) {}", msl_name_of(helper.result.type),
                            helper.name, list, helper.body.text);
  kernel.helpers.push_back(&helpers_.emplace_back(helper));
}

Statement RandomStatements::program(Scope scope) {
  for (uint64_t i = dice_.pick({0, 0, 0, 0, 0, 1, 1, 2}); i > 0; --i) {
    add_helper(scope);
  }
  scope.return_flow = features_.early_exits ? Spread::thread : Spread::group;
  scope.first_own = scope.variables.size();
  const size_t helper_count = scope.helpers.size();
  budget_ = dice_.pick({3, 4, 5, 9});
  std::vector list{declaration(scope)};
  for (size_t i = 0; i < helper_count; ++i) {
    list.push_back(helper_call(scope));
  }
  list.push_back(sequence(statements(scope, 3, 2)));
  // After the last barrier, any thread may leave.
  scope.flow = scope.return_flow = Spread::thread;
  list.push_back(features_.barriers || features_.simd_flow
                     ? jump(scope)
                     : wrapping_access(scope));
  return sequence(list);
}

}  // namespace metalloid::test::flow
