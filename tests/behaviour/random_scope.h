#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "behaviour/value_model.h"
#include "support/data.h"

/// What the makers of random programs know at each point of one. A program is
/// free of races and undefined results by the way that it is made.
namespace metalloid::test::flow {

class Dice : public Random {
 public:
  using Random::Random;

  bool one_in(uint64_t count) { return between(1, count) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, choices.size() - 1)];
  }

  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices.at(between(0, choices.size() - 1));
  }
};

/// The threads that surely agree on a value, or on reaching a statement.
enum class Spread : uint8_t { group, simdgroup, thread };

/// What one kernel's programs may do. Each kernel leaves some things out, so
/// that a back end's special paths are taken, whatever they depend on.
struct Features {
  bool barriers = false;

  /// The least uniform flow in which a SIMD operation may stand.
  std::optional<Spread> simd_flow;

  /// Votes, scans and quad operations, beside reductions and shuffles.
  bool rare_simd_operations = false;

  /// Barriers and SIMD operations in helpers, and in `switch`, `while` and
  /// `do`.
  bool cooperating_helpers = false;
  bool rare_uniform_flow = false;

  /// `break`, `continue` and `return` that uniform flow takes.
  bool uniform_jumps = false;

  /// Flow that is uniform since it hangs on a load or on a changing variable.
  bool hidden_uniformity = false;

  /// Threads that return while others go on to a barrier or SIMD operation.
  bool early_exits = false;

  /// References and pointers to locals, `auto`, and names that hide others.
  bool rare_declarations = false;
  bool atomics = false;
};

/// A variable that is in scope.
struct Known : Variable {
  Spread spread = Spread::thread;
  bool is_writable = false;
  bool is_local = false;

  /// Of a threadgroup array: how many elements are set.
  std::optional<Expression> filled;

  /// Of a buffer that is written: the one element that is this thread's.
  std::optional<Expression> own_index;
};

struct Helper {
  std::string name;

  /// The least uniform flow from which it may be called.
  Spread flow = Spread::thread;

  /// One with effects takes its first parameter by reference, and is called
  /// only by a statement of its own.
  bool has_effects = false;
  std::vector<Known> parameters;

  /// The caller's variables that it takes under their own names.
  std::string passed_on;
  Variable result;
  Statement body;
};

struct Scope {
  const Known* find(std::string_view name) const {
    for (const Known& variable : variables) {
      if (variable.name == name) {
        return &variable;
      }
    }
    return nullptr;
  }

  Place named(std::string_view name) const { return *find(name); }

  std::vector<Known> variables;

  /// Variables before this index belong to outer blocks.
  size_t first_own = 0;
  std::vector<const Helper*> helpers;

  /// Null in the kernel itself.
  const Helper* function = nullptr;
  Spread flow = Spread::group;

  /// The least uniform flow that may take each jump.
  std::optional<Spread> break_flow;
  std::optional<Spread> continue_flow;
  Spread return_flow = Spread::group;
};

}  // namespace metalloid::test::flow
