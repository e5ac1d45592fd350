#include <algorithm>

#include "behaviour/flow_model.h"
#include "support/fixture.h"

namespace metalloid::test::flow {
namespace {

class Divergence : public DeviceTest {
 protected:
  void check(const Block& body, const std::vector<Function>& functions = {}) {
    const std::string source = kernel_source(body, functions);
    const Kernel kernel = compile(source).kernel("shape");
    EXPECT_TRUE(agrees(kernel, body, 96 * 24) && agrees(kernel, body, 96 + 45))
        << body.text;
  }

 private:
  bool agrees(const Kernel& kernel, const Block& body, uint32_t threads) {
    Random random(threads);
    const auto seeds = random.integers<uint32_t>(threads);
    const auto turns = random.integers<uint32_t>(threads, 5);
    std::vector<uint32_t> histories;
    std::vector<uint32_t> counters;
    for (uint32_t base = 0; base < threads; base += 32) {
      const uint32_t lanes = std::min(32U, threads - base);
      Group group;
      for (uint32_t i = 0; i < lanes; ++i) {
        group.lanes[i] = {seeds[base + i], seeds[base + i], turns[base + i]};
      }
      body.run(group, ~0U >> (32 - lanes));
      for (uint32_t i = 0; i < lanes; ++i) {
        histories.push_back(group.lanes[i].history);
      }
      counters.push_back(group.counter);
    }

    const Array out = poisoned<uint32_t>(threads);
    const Array counted = device().zeros({counters.size()}, DType::uint32);
    kernel.launch(kernel.plan(Threads{threads}, GroupSize{96}),
                  {out, upload(seeds), counted, upload(turns), upload(turns)});
    EXPECT_TRUE(all_equal(out, histories));
    EXPECT_TRUE(all_equal(counted, counters));
    return !HasFailure();
  }
};
METALLOID_ON_EVERY_DEVICE(Divergence);

TEST_P(Divergence, NestedBranchesWithEveryOperation) {
  const Block every{sum(), ballot(), prefix_sum(), maximum(), first()};
  check(
      {every,
       when(chance(5), {every, when(lane_below(20), {sum()}, {first()}), sum()},
            {ballot(), when(chance(1), {every})}),
       every});
}

TEST_P(Divergence, IdenticalOperationsInBothArms) {
  check({when(chance(4), {sum()}, {sum()}),
         when(lane_below(7), {ballot(), maximum()}, {ballot(), maximum()}),
         when(chance(4), {first(), sum()}, {maximum(), sum()}), sum()});
}

TEST_P(Divergence, UnevenLoops) {
  check({repeat({sum()}), ballot(), repeat({}), sum(),
         loop_while(chance(6), {prefix_sum()}), sum(),
         do_while({ballot()}, chance(5)), sum(),
         repeat({sum(), repeat({ballot()}), sum()}), sum()});
}

TEST_P(Divergence, BranchesInsideALoop) {
  check({repeat({when(chance(4), {sum()})}), sum(),
         repeat({when(chance(4), {sum()}, {ballot()}), sum()}), sum()});
}

TEST_P(Divergence, EarlyReturns) {
  check({when(chance(1), {leave()}), sum(), when(chance(1), {sum(), leave()}),
         ballot(), repeat({when(chance(1), {leave()}), sum()}), prefix_sum()});
}

TEST_P(Divergence, BreakAndContinue) {
  check({repeat({when(chance(2), {break_out()}), sum()}), sum(),
         repeat({when(chance(3), {next_turn()}), sum()}), sum(),
         do_while({when(chance(3), {sum(), next_turn()}),
                   when(chance(2), {break_out()}), ballot()},
                  both(chance(7), summing())),
         sum()});
}

TEST_P(Divergence, OperationOnTheWayOutOfALoop) {
  check({loop_while(chance(8), {when(chance(3), {sum(), break_out()})}), sum(),
         repeat({when(chance(2), {ballot(), leave()})}), sum()});
}

TEST_P(Divergence, Switch) {
  check(
      {cases({{sum(), break_out()},
              {sum(), break_out()},
              {when(chance(4), {break_out()}), ballot(), break_out()},
              {prefix_sum()}}),
       sum(),
       repeat({cases({{next_turn()}, {sum(), break_out()}, {leave()}}), sum()}),
       sum()});
}

TEST_P(Divergence, SwitchWithFallThrough) {
  check({cases({{sum()},
                {ballot(), when(chance(4), {break_out()})},
                {sum(), break_out()},
                {},
                {maximum()}}),
         sum()});
}

TEST_P(Divergence, NestedCalls) {
  const Function inner{"inner",
                       {sum(), when(chance(3), {leave()}), repeat({ballot()})}};
  const Function outer{
      "outer", {when(chance(5), {call(inner), sum()}), call(inner), sum()}};
  check({repeat({call(outer)}), call(outer), sum()}, {inner, outer});
}

TEST_P(Divergence, SameFunctionCalledFromBothArms) {
  const Function shared{"shared", {sum(), when(chance(4), {ballot()})}};
  check({when(chance(4), {call(shared)}, {call(shared)}),
         repeat({when(lane_below(16), {call(shared)}, {call(shared)})}), sum()},
        {shared});
}

TEST_P(Divergence, ReturnFromALoopInAFunction) {
  const Function search{
      "search", {repeat({when(chance(2), {leave()}), sum()}), ballot()}};
  check({call(search), sum(), when(chance(4), {call(search), sum()}), sum()},
        {search});
}

TEST_P(Divergence, ConditionalOperator) {
  check({when(choice(chance(4), summing(), summing()), {ballot()}), sum(),
         when(choice(summing(), choice(chance(4), summing(), any(chance(1))),
                     chance(4)),
              {sum()}),
         sum()});
}

TEST_P(Divergence, ShortCircuitOperators) {
  check({when(both(chance(5), summing()), {ballot()}, {sum()}), sum(),
         when(either(chance(3), summing()), {sum()}, {ballot()}), sum(),
         when(either(both(chance(5), summing()), summing()), {sum()}), sum()});
}

TEST_P(Divergence, VotesInLoopConditions) {
  check({loop_while(any(both(lane_below(3), chance(3))),
                    {when(chance(4), {sum()})}),
         when(chance(3), {loop_while(any(both(chance(1), chance(3))), {sum()}),
                          do_while({ballot()}, all(chance(7)))}),
         loop_while(both(chance(6), any(chance(2))), {sum()}), sum()});
}

TEST_P(Divergence, AfterACompareExchangeLoop) {
  check({compare_exchange_loop(), sum(), compare_exchange_loop({}), ballot()});
}

TEST_P(Divergence, AfterLoopsOnAtomicAndVolatileLoads) {
  check({atomic_load_loop({}), sum(), volatile_load_loop({}), ballot(),
         atomic_load_loop({sum()}), sum(), volatile_load_loop({sum()}), sum()});
}

TEST_P(Divergence, ReturnInsideAWaitingLoop) {
  check({compare_exchange_loop({when(chance(1), {leave()})}), sum(),
         atomic_load_loop({when(chance(1), {leave()})}), sum(),
         volatile_load_loop({when(chance(1), {leave()})}), ballot()});
}

TEST_P(Divergence, WaitingLoopsInsideBranchesAndLoops) {
  check({when(chance(5), {when(chance(6), {compare_exchange_loop()}), sum()},
              {atomic_load_loop({}), sum()}),
         sum(),
         repeat({sum(), when(chance(4), {volatile_load_loop({})}),
                 when(chance(6), {compare_exchange_loop()})}),
         sum(), cases({{compare_exchange_loop(), break_out()}, {sum()}}),
         sum()});
}

TEST_P(Divergence, JumpsPastAWaitingLoop) {
  check({repeat({when(chance(2), {next_turn()}), compare_exchange_loop(),
                 when(chance(2), {break_out()}), sum()}),
         sum(),
         when(chance(6), {when(chance(2), {leave()}), compare_exchange_loop(),
                          when(chance(2), {leave()}), sum()}),
         sum()});
}

TEST_P(Divergence, WaitingLoopInACalledFunction) {
  const Function add{"add", {compare_exchange_loop()}};
  const Function add_or_return{
      "add_or_return",
      {compare_exchange_loop({when(chance(4), {leave()})}), sum()}};
  check({call(add), sum(), when(chance(4), {call(add)}), sum(),
         repeat({call(add_or_return), ballot()}), sum()},
        {add, add_or_return});
}

// MSL leaves this open, but Apple's barriers count SIMD groups, and MLX's
// products of a vector and a matrix rely on that at the matrix's edge.
TEST_P(Divergence, BarriersThatOnlySomeLanesOfEachSimdGroupReach) {
  const Kernel kernel = compile(R"(
    using namespace metal;
    kernel void edge(device uint* y, device const uint* x, constant uint& width,
                     uint i [[thread_position_in_threadgroup]]) {
      threadgroup uint slots[96];
      uint value = x[i];
      if (i % 8 < width) {
        for (uint turn = 0; turn < width; ++turn) {
          slots[i] = value;
          threadgroup_barrier(mem_flags::mem_threadgroup);
          value = 3 * value + slots[(i + 32) % 96];
          metal::threadgroup_barrier(mem_flags::mem_threadgroup);
        }
      }
      y[i] = simd_shuffle_xor(value, 16);
    })")
                            .kernel("edge");
  for (const uint32_t width : {0U, 5U, 8U}) {
    std::vector<uint32_t> values = Random(width).integers<uint32_t>(96);
    const Array out = poisoned<uint32_t>(96);
    kernel.launch(kernel.plan(Groups{1}, GroupSize{96}),
                  {out, upload(values), width});
    for (uint32_t turn = 0; turn < width; ++turn) {
      const std::vector<uint32_t> slots = values;
      for (uint32_t i = 0; i < 96; ++i) {
        if (i % 8 < width) {
          values[i] = 3 * slots[i] + slots[(i + 32) % 96];
        }
      }
    }
    std::vector<uint32_t> expected(96);
    for (uint32_t i = 0; i < 96; ++i) {
      expected[i] = values[i ^ 16];
    }
    EXPECT_TRUE(all_equal(out, expected)) << width;
  }
}

}  // namespace
}  // namespace metalloid::test::flow
