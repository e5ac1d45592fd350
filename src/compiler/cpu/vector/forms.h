#pragma once

#include <llvm/ADT/DenseMap.h>

#include "compiler/cpu/vector/lane_builder.h"
#include "compiler/cpu/vector/shapes.h"

namespace metalloid::compiler::cpu {

/// What stands for one thread's value in vector code. See Shape.
struct Form {
  /// Of one that is patterned, with rows, and assumed.
  Value* first = nullptr;
  Value* pitch = nullptr;
  Value* holds = nullptr;

  /// Of one that is varying or assumed, and so true in any case.
  Lanes lanes;

  /// Of a condition whose lanes were made from these bits.
  Value* bits = nullptr;
};

/// The forms of a function's values. Each is built in every form that its shape
/// allows, and dead code is removed afterwards.
class Forms {
 public:
  Forms(LaneBuilder& builder, const Shapes& shapes)
      : builder_(builder), shapes_(shapes) {}

  const Shape& shape(const Value* value) const { return shapes_.of(value); }
  bool has(const Value* value) const { return forms_.contains(value); }
  void set(const Value* value, Form form) { forms_[value] = std::move(form); }
  void set_first(const Value* value, Value* first);
  void set_lanes(const Value* value, Lanes lanes);
  void alias(const Value* value, Value* same);

  /// For an instruction that is uniform or lanewise.
  void define(Instruction& instruction);

  Value* first(Value* value) const;
  Value* pitch(Value* value) const;
  Value* holds(Value* value) const;
  Lanes lanes(Value* value);

  /// Its lanes, computed here, for a path that is seldom taken.
  Lanes rebuild(Value* value);

  /// What an address would be if this index, its only term that is not
  /// uniform, were 0.
  Value* without(Value* address, const Value* index);

  /// One lane's value.
  Value* at(Value* value, Value* lane);

  /// The lanes in which it is true, and any of those that do not run.
  Value* bits(Value* condition);

  /// The least and the most that a narrow value's lanes can be, if `is_valid`.
  struct Ends {
    Value* least;
    Value* most;
    Value* is_valid;
  };
  Ends ends(Value* value, bool is_signed, int64_t below = 0, int64_t above = 0);

 private:
  using Rebuilt = llvm::DenseMap<const Value*, Lanes>;

  Value* evaluate(Instruction& instruction, unsigned subject, Value* at);
  Value* derive_pitch(Instruction& instruction);
  Value* check(Instruction& instruction);
  Lanes compute(Instruction& instruction,
                llvm::function_ref<Lanes(Value*)> lanes_of);
  Lanes rebuild(Value* value, Rebuilt& rebuilt);

  LaneBuilder& builder_;
  const Shapes& shapes_;
  llvm::DenseMap<const Value*, Form> forms_;
};

}  // namespace metalloid::compiler::cpu
