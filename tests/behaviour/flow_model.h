#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

/// A small language of divergent code. Each piece is both MSL text and what
/// structured control flow makes of it for threads in lockstep, so that one
/// description gives a kernel and its right result. The pieces here that name
/// a lane or a SIMD operation are for a group of at most 32 threads.
namespace metalloid::test::flow {

inline constexpr int max_threads = 128;

/// One bit, and one number, for each thread of a group.
using Mask = __uint128_t;
using Values = std::array<int64_t, max_threads>;

/// Calls `action` with each active thread's index, in order.
template <class Action>
void for_each(Mask active, Action action) {
  for (int thread = 0; active != 0; ++thread, active >>= 1) {
    if ((active & 1) != 0) {
      action(thread);
    }
  }
}

/// The active threads for which `test` holds.
template <class Test>
Mask where(Mask active, Test test) {
  Mask result = 0;
  for_each(active,
           [&](int thread) { result |= test(thread) ? Mask{1} << thread : 0; });
  return result;
}

struct Lane {
  /// Drives the lane's choices.
  uint32_t random = 0;

  /// A hash of every SIMD result that the lane got, in order.
  uint32_t history = 0;

  /// What its atomic and volatile loads give.
  uint32_t turns = 0;
};

struct Group {
  std::array<Lane, max_threads> lanes;

  /// Raised by each compare-exchange that succeeds.
  uint32_t counter = 0;
  Mask broke = 0;
  Mask continued = 0;
};

/// Given the active lanes, a statement returns those that reach its end, and a
/// condition those for which it holds.
struct Piece {
  std::string text;
  std::function<Mask(Group&, Mask)> run;
};
struct Condition : Piece {};
struct Statement : Piece {};

/// Gives a number for each active thread.
struct Computation {
  std::string text;
  std::function<Values(Group&, Mask)> run;
};

struct Block : Statement {
  Block(std::initializer_list<Statement> statements)
      : Block(std::vector(statements)) {}
  explicit Block(std::vector<Statement> statements);
};

struct Function {
  std::string name;
  Block body;
};

/// Holds with a chance of `eighths` / 8, afresh each time.
Condition chance(uint32_t eighths);
Condition lane_below(uint32_t lane);
Condition any(const Condition& condition);
Condition all(const Condition& condition);

/// Records a SIMD sum, and holds for about half the lanes.
Condition summing();
Condition both(const Condition& first, const Condition& second);
Condition either(const Condition& first, const Condition& second);
Condition choice(const Condition& test, const Condition& yes,
                 const Condition& no);

/// Each of these records one SIMD operation's result.
Statement sum();
Statement ballot();
Statement prefix_sum();
Statement maximum();
Statement first();

Statement when(const Condition& test, const Block& yes);
Statement when(const Condition& test, const Block& yes, const Block& no);

/// Each lane takes the case of its label, or a random one, and falls through
/// unless that breaks. The last case is `default`.
Statement cases(const Computation& label, std::vector<Block> bodies);
Statement cases(std::vector<Block> bodies);

/// A `for` loop of 0 to 4 turns, by lane.
Statement repeat(const Block& body);
Statement loop_for(const Statement& start, const Condition& test,
                   const Statement& step, const Block& body);
Statement loop_while(const Condition& test, const Block& body);
Statement do_while(const Block& body, const Condition& test);
Statement atomic_load_loop(const Block& body);
Statement volatile_load_loop(const Block& body);

/// All lanes contend to raise the counter. Which of them succeed together is
/// not defined, so `on_success` must have no SIMD operation.
Statement compare_exchange_loop();
Statement compare_exchange_loop(const Block& on_success);

Statement break_out();
Statement next_turn();
Statement leave();
Statement call(const Function& function);

/// A kernel "shape" with the parameters (history, random, counters,
/// atomic_turns, volatile_turns). A function comes after those that it calls.
std::string kernel_source(const Block& body,
                          const std::vector<Function>& functions);

}  // namespace metalloid::test::flow
