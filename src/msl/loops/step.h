#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "msl/syntax/statements.h"

/// The kernel's body as this pass sees it. README.md gives the conditions.
namespace metalloid::msl::loops {

/// Why a kernel is left as it is. It completes "since ...".
struct Obstacle : std::runtime_error {
  Obstacle(Location location, const std::string& reason)
      : std::runtime_error(reason), location(location) {}

  Location location;
};

struct Step;

struct Variable {
  enum class Shape : uint8_t {
    /// A scalar or vector.
    number,
    pointer,
    /// A name for memory that threads share.
    memory,
    other,
  };

  enum class Storage : uint8_t {
    /// One copy serves the group.
    shared,
    /// Each loop that needs it works it out again.
    replayed,
    /// It lives and dies within one turn of one loop.
    local,
    /// An array has an element for each thread.
    stored,
  };

  std::string name;
  Shape shape = Shape::other;

  /// The tokens do not show its shape, so the compiler must confirm it.
  bool is_presumed = false;
  bool is_const = false;

  /// Memory that no thread changes.
  bool is_constant = false;
  bool is_threadgroup_atomic = false;

  /// How many subscripts are known to be the language's own.
  size_t rank = 0;

  /// A built-in that grows by one from a thread to its neighbour on x.
  bool is_position = false;
  NodeSpan specifiers;
  NodeSpan initial_value;

  /// The step that is its declaration; null if it is declared within one.
  Step* home = nullptr;

  /// How many branch and loop steps are around its declaration.
  size_t depth = 0;
  std::vector<Step*> writers;
  std::vector<Step*> users;

  /// Something may hold its address.
  bool escapes = false;
  bool is_in_decltype = false;
  bool is_reassigned = false;

  /// All threads that can see it see the same value.
  bool is_uniform = true;
  Storage storage = Storage::local;

  /// No pointer can reach it, so it can be moved about.
  bool is_movable() const { return is_plain() && !is_presumed && !escapes; }

  bool is_plain() const {
    return shape == Shape::number || shape == Shape::pointer;
  }
};

/// What the tokens of one step show.
struct Facts {
  std::vector<Variable*> mentioned;
  std::vector<Variable*> written;
  std::vector<Variable*> declared;

  /// It names the thread in hand, or does what every thread must do itself.
  bool is_personal = false;

  /// It changes nothing but variables.
  bool is_pure = true;

  /// It reads nothing but variables and constants, and calls no user's code.
  bool is_closed = true;
  bool is_cheap = true;
  bool returns = false;
};

struct Step {
  enum class Kind : uint8_t {
    /// Any statement that does not wait, or leave a loop step.
    work,
    /// A type, a constant or threadgroup storage: it does nothing when run.
    definition,
    group_barrier,
    simd_barrier,
    /// The SIMD operation whose operands are in the variable that it names.
    exchange,
    block,
    /// The statement's head is the condition. It has one or two blocks.
    branch,
    /// It repeats its body, then its tail, until a `leave`.
    loop,
    leave,
    next_turn,
  };

  Kind kind = Kind::work;
  Statement statement;
  std::vector<Step> children;
  Location location;
  bool is_constexpr = false;

  /// It may declare names that were not recognised.
  bool is_obscure = false;

  Facts facts;
  const Step* parent = nullptr;

  /// Its place in the source's order, and the first place after its children.
  size_t order = 0;
  size_t end = 0;

  /// Work runs once for the group. All threads pass a branch or loop alike.
  bool is_uniform = true;

  /// The loop over threads that runs it, or evaluates its condition.
  std::optional<size_t> region;

  /// It runs for the group, ahead of the region that it stands in.
  bool is_hoisted = false;
};

template <class Tree, class Visit>
void for_each_step(Tree& step, const Visit& visit) {
  visit(step);
  for (auto& child : step.children) {
    for_each_step(child, visit);
  }
}

}  // namespace metalloid::msl::loops
