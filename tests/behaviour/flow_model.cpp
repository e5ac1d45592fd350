#include "behaviour/flow_model.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/format.h"

namespace metalloid::test::flow {
namespace {

constexpr std::string_view preamble = R"(
#include <metal_stdlib>
using namespace metal;

uint draw(thread uint& random, uint bound) {
  random = random * 1664525u + 1013904223u;
  return (random >> 16) % bound;
}

bool record(thread uint& history, uint result) {
  history = (history ^ result) * 2654435761u + (history >> 15) + 1u;
  return (history >> 31) != 0;
}

#define PARAMETERS                                                            \
  thread uint& random, thread uint& history, uint lane,                       \
      device atomic_uint* counter, device atomic_uint* atomic_turns,          \
      volatile device uint* volatile_turns
#define ARGUMENTS random, history, lane, counter, atomic_turns, volatile_turns
#define LEAVE return
)";

constexpr std::string_view kernel_head = R"(
#undef LEAVE
#define LEAVE { histories[id] = history; return; }
kernel void shape(device uint* histories, device const uint* seeds,
                  device atomic_uint* counter, device atomic_uint* atomic_turns,
                  volatile device uint* volatile_turns,
                  uint id [[thread_position_in_grid]],
                  uint lane [[thread_index_in_simdgroup]]) {
  uint random = seeds[id];
  uint history = random;
  counter += id / 32;
  atomic_turns += id;
  volatile_turns += id;
)";

uint32_t draw(Lane& lane, uint32_t bound) {
  lane.random = lane.random * 1664525U + 1013904223U;
  return (lane.random >> 16) % bound;
}

bool record(Lane& lane, uint32_t result) {
  lane.history =
      (lane.history ^ result) * 2654435761U + (lane.history >> 15) + 1U;
  return (lane.history >> 31) != 0;
}

Statement recording(const char* operation, uint32_t (*result)(uint32_t, int)) {
  return {{formatted("record(history, {});\n", operation),
           [=](Group& group, Mask active) {
             for_each(active, [&](int lane) {
               record(group.lanes[lane], result(active, lane));
             });
             return active;
           }}};
}

/// `test` gets the lanes still in the loop and the number of turns made.
template <class Test>
Mask run_loop(Group& group, Mask active, const Block& body, Test test) {
  const Mask outer_broke = std::exchange(group.broke, 0);
  const Mask outer_continued = std::exchange(group.continued, 0);
  Mask finished = 0;
  for (uint32_t turn = 0; active != 0; ++turn) {
    const Mask staying = test(active, turn);
    finished |= active & ~staying;
    active = body.run(group, staying);
    active |= std::exchange(group.continued, 0);
  }
  group.continued = outer_continued;
  return finished | std::exchange(group.broke, outer_broke);
}

Statement load_loop(const char* load, const Block& body) {
  return {{formatted("for (uint i = 0; i < {}; ++i) {}", load, body.text),
           [=](Group& group, Mask active) {
             return run_loop(group, active, body, [&](Mask in, uint32_t turn) {
               return where(in, [&](int lane) {
                 return turn < group.lanes[lane].turns;
               });
             });
           }}};
}

Values draw_all(Group& group, Mask active, uint32_t bound) {
  Values values{};
  for_each(active,
           [&](int lane) { values[lane] = draw(group.lanes[lane], bound); });
  return values;
}

constexpr std::string_view first_load =
    "uint seen = atomic_load_explicit(counter, memory_order_relaxed);";
constexpr std::string_view exchange =
    "atomic_compare_exchange_weak_explicit(counter, &seen, seen + 1, "
    "memory_order_relaxed, memory_order_relaxed)";

}  // namespace

Block::Block(std::vector<Statement> statements) {
  text = "{\n";
  for (const Statement& statement : statements) {
    text += statement.text;
  }
  text += "}\n";
  run = [statements = std::move(statements)](Group& group, Mask active) {
    for (const Statement& statement : statements) {
      active = active == 0 ? 0 : statement.run(group, active);
    }
    return active;
  };
}

Condition chance(uint32_t eighths) {
  return {{formatted("(draw(random, 8) < {})", eighths),
           [=](Group& group, Mask active) {
             return where(active, [&](int lane) {
               return draw(group.lanes[lane], 8) < eighths;
             });
           }}};
}

Condition lane_below(uint32_t lane) {
  return {{formatted("(lane < {})", lane),
           [=](Group&, Mask active) { return active & ((1U << lane) - 1); }}};
}

Condition any(const Condition& condition) {
  return {{formatted("simd_any({})", condition.text),
           [=](Group& group, Mask active) {
             return condition.run(group, active) != 0 ? active : 0;
           }}};
}

Condition all(const Condition& condition) {
  return {{formatted("simd_all({})", condition.text),
           [=](Group& group, Mask active) {
             return condition.run(group, active) == active ? active : 0;
           }}};
}

Condition summing() {
  return {
      {"record(history, simd_sum(1u << lane))", [](Group& group, Mask active) {
         return where(active, [&](int lane) {
           return record(group.lanes[lane], active);
         });
       }}};
}

Condition both(const Condition& first, const Condition& second) {
  return {{formatted("({} && {})", first.text, second.text),
           [=](Group& group, Mask active) {
             return second.run(group, first.run(group, active));
           }}};
}

Condition either(const Condition& first, const Condition& second) {
  return {{formatted("({} || {})", first.text, second.text),
           [=](Group& group, Mask active) {
             const Mask decided = first.run(group, active);
             return decided | second.run(group, active & ~decided);
           }}};
}

Condition choice(const Condition& test, const Condition& yes,
                 const Condition& no) {
  return {{formatted("({} ? {} : {})", test.text, yes.text, no.text),
           [=](Group& group, Mask active) {
             const Mask taken = test.run(group, active);
             return yes.run(group, taken) | no.run(group, active & ~taken);
           }}};
}

Statement sum() {
  return recording("simd_sum(1u << lane)",
                   [](uint32_t active, int) { return active; });
}

Statement ballot() {
  return recording("uint(simd_vote::vote_t(simd_ballot(lane != 3)))",
                   [](uint32_t active, int) { return active & ~8U; });
}

Statement prefix_sum() {
  return recording(
      "simd_prefix_exclusive_sum(1u << lane)",
      [](uint32_t active, int lane) { return active & ((1U << lane) - 1); });
}

Statement maximum() {
  return recording("uint(simd_max(float(lane)))", [](uint32_t active, int) {
    return static_cast<uint32_t>(31 - std::countl_zero(active));
  });
}

Statement first() {
  return recording("simd_broadcast_first(lane)", [](uint32_t active, int) {
    return static_cast<uint32_t>(std::countr_zero(active));
  });
}

Statement when(const Condition& test, const Block& yes) {
  Statement branch = when(test, yes, {});
  branch.text = formatted("if ({}) {}", test.text, yes.text);
  return branch;
}

Statement when(const Condition& test, const Block& yes, const Block& no) {
  return {{formatted("if ({}) {}else {}", test.text, yes.text, no.text),
           [=](Group& group, Mask active) {
             const Mask taken = test.run(group, active);
             return yes.run(group, taken) | no.run(group, active & ~taken);
           }}};
}

Statement cases(const Computation& label, std::vector<Block> bodies) {
  const auto count = static_cast<uint32_t>(bodies.size());
  std::string text = formatted("switch ({}) {{\n", label.text);
  for (uint32_t i = 0; i < count; ++i) {
    text += i + 1 < count ? formatted("case {}: ", i) : "default: ";
    text += bodies[i].text;
  }
  return {{text + "}\n", [=](Group& group, Mask active) {
             const Values labels = label.run(group, active);
             const Mask outer_broke = std::exchange(group.broke, 0);
             Mask falling = 0;
             for (uint32_t i = 0; i < count; ++i) {
               falling |=
                   where(active, [&](int lane) { return labels[lane] == i; });
               falling = bodies[i].run(group, falling);
             }
             return falling | std::exchange(group.broke, outer_broke);
           }}};
}

Statement cases(std::vector<Block> bodies) {
  const auto count = static_cast<uint32_t>(bodies.size());
  return cases({formatted("draw(random, {})", count),
                [=](Group& group, Mask active) {
                  return draw_all(group, active, count);
                }},
               std::move(bodies));
}

Statement repeat(const Block& body) {
  return {{"for (uint i = draw(random, 5); i > 0; --i) " + body.text,
           [=](Group& group, Mask active) {
             const auto turns = draw_all(group, active, 5);
             return run_loop(group, active, body, [&](Mask in, uint32_t turn) {
               return where(in, [&](int lane) { return turn < turns[lane]; });
             });
           }}};
}

Statement loop_for(const Statement& start, const Condition& test,
                   const Statement& step, const Block& body) {
  const auto bare = [](const Statement& statement) {
    return statement.text.substr(0, statement.text.rfind(';'));
  };
  return {{formatted("for ({}; {}; {}) {}", bare(start), test.text, bare(step),
                     body.text),
           [=](Group& group, Mask active) {
             return run_loop(group, active, body, [&](Mask in, uint32_t turn) {
               return test.run(group,
                               (turn == 0 ? start : step).run(group, in));
             });
           }}};
}

Statement loop_while(const Condition& test, const Block& body) {
  return {{formatted("while ({}) {}", test.text, body.text),
           [=](Group& group, Mask active) {
             return run_loop(group, active, body, [&](Mask in, uint32_t) {
               return test.run(group, in);
             });
           }}};
}

Statement do_while(const Block& body, const Condition& test) {
  return {{formatted("do {}while ({});\n", body.text, test.text),
           [=](Group& group, Mask active) {
             return run_loop(group, active, body, [&](Mask in, uint32_t turn) {
               return turn == 0 ? in : test.run(group, in);
             });
           }}};
}

Statement atomic_load_loop(const Block& body) {
  return load_loop("atomic_load_explicit(atomic_turns, memory_order_relaxed)",
                   body);
}

Statement volatile_load_loop(const Block& body) {
  return load_loop("*volatile_turns", body);
}

Statement compare_exchange_loop() {
  return {{formatted("{{ {}\nwhile (!{}) {{}} }}\n", first_load, exchange),
           [](Group& group, Mask active) {
             for_each(active, [&](int) { ++group.counter; });
             return active;
           }}};
}

Statement compare_exchange_loop(const Block& on_success) {
  return {{formatted("{{ {}\nwhile (true) {{ if ({}) {{ {} break; }} }} }}\n",
                     first_load, exchange, on_success.text),
           [=](Group& group, Mask active) {
             for_each(active, [&](int) { ++group.counter; });
             return on_success.run(group, active);
           }}};
}

Statement break_out() {
  return {{"break;\n", [](Group& group, Mask active) {
             group.broke |= active;
             return Mask{0};
           }}};
}

Statement next_turn() {
  return {{"continue;\n", [](Group& group, Mask active) {
             group.continued |= active;
             return Mask{0};
           }}};
}

Statement leave() {
  return {{"LEAVE;\n", [](Group&, Mask) { return Mask{0}; }}};
}

Statement call(const Function& function) {
  return {{function.name + "(ARGUMENTS);\n", [=](Group& group, Mask active) {
             function.body.run(group, active);
             return active;
           }}};
}

std::string kernel_source(const Block& body,
                          const std::vector<Function>& functions) {
  std::string text(preamble);
  for (const Function& function : functions) {
    text +=
        formatted("void {}(PARAMETERS) {}", function.name, function.body.text);
  }
  return formatted("{}{}{}LEAVE;\n}}\n", text, kernel_head, body.text);
}

}  // namespace metalloid::test::flow
