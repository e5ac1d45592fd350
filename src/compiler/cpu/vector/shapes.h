#pragma once

#include <unordered_map>

#include "compiler/cpu/vector/schedule.h"
#include "compiler/cpu/vector/shape.h"

namespace metalloid::compiler::cpu {

/// The shape of each value of a function, and the schedule that goes with them.
/// Lanes run in step, so a load from one address gives them all one value.
class Shapes {
 public:
  Shapes(llvm::Function& function, unsigned width);

  const Shape& of(const llvm::Value* value) const;
  const Schedule& schedule() const { return schedule_; }

 private:
  bool update();
  Shape merge(const llvm::PHINode& phi, const Schedule::Step& step) const;
  bool widen(const llvm::PHINode& phi, Shape shape);
  Shape shape_of_call(const llvm::CallInst& call) const;
  Shape shape_of(const llvm::Instruction& instruction) const;
  Shape derived(const llvm::Instruction& instruction) const;

  unsigned width_;
  Schedule schedule_;
  Schedule::Blocks divergent_;
  unsigned rounds_ = 0;

  /// Its entries do not move.
  mutable std::unordered_map<const llvm::Value*, Shape> shapes_;
};

}  // namespace metalloid::compiler::cpu
