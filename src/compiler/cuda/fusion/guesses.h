#pragma once

#include <llvm/IR/IRBuilder.h>

#include <map>
#include <optional>
#include <vector>

#include "compiler/cuda/fusion/tiling.h"
#include "compiler/cuda/launch_facts.h"

namespace metalloid::compiler::cuda {

/// The values of a kernel that can be worked out before it starts.
class EarlyValues {
 public:
  /// Beside the axes: it differs between the threads of a group.
  static constexpr Axes by_thread = 4;

  /// What it differs by, if it is one.
  std::optional<Axes> axes_of(const llvm::Value* value, int depth = 0);

 private:
  std::optional<Axes> work_out(const llvm::Instruction& value, int depth);

  llvm::DenseMap<const llvm::Value*, std::optional<Axes>> known_;
};

/// What the fused code takes to hold for all its members, as it does away from
/// the edges of most grids. Where one fails, each group runs the usual code.
class Guesses {
 public:
  struct Guess {
    llvm::Instruction* value;

    /// Null for a quotient, which is only taken to be the same in all.
    llvm::Constant* expected = nullptr;

    /// The host's integer that decides it, if there is one.
    const llvm::LoadInst* integer = nullptr;
  };

  Guesses(llvm::Function& kernel, const LaunchFacts& facts);

  const std::vector<Guess>& all() const { return guesses_; }

  /// Has the host keep away launches in which they would fail everywhere.
  void tell_host(LaunchFacts& facts, const Tiling& tiling, bool has_quotients);

  /// Whether they hold for the members from `origin`, in every thread.
  llvm::Value* test(llvm::IRBuilder<>& builder, const GroupPosition& origin,
                    const Tiling& tiling, bool has_quotients);

 private:
  void guess_integer(llvm::Instruction& instruction, const LaunchFacts& facts);
  void guess_condition(llvm::Value* condition, int depth);

  EarlyValues early_;
  std::vector<Guess> guesses_;
};

}  // namespace metalloid::compiler::cuda
