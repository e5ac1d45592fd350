#include "compiler/cuda/fusion/cost.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <cmath>

#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/registers.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr double usual_turns = 64;

/// For what lives only within a turn.
constexpr double working_registers = 24;

bool is_device_load(llvm::Instruction& instruction) {
  const auto pointers = pointers_accessed_by(instruction);
  if (pointers.size() != 1 || pointers[0].writes) {
    return false;
  }
  return llvm::any_of(
      objects_of(pointers[0].use->get()), [](const auto* object) {
        const auto* buffer = llvm::dyn_cast<llvm::Argument>(object);
        return buffer != nullptr && !buffer->hasByValAttr();
      });
}

/// In the slots of plain instructions.
double time_of(llvm::Instruction& instruction) {
  if (llvm::isa<llvm::PHINode, llvm::BitCastInst, llvm::TruncInst,
                llvm::AddrSpaceCastInst, llvm::ExtractElementInst,
                llvm::InsertElementInst, llvm::ShuffleVectorInst,
                llvm::GetElementPtrInst, llvm::FreezeInst>(instruction) ||
      instruction.isVolatile()) {
    return 0;
  }
  if (is_group_barrier(instruction)) {
    return 20;
  }
  if (pointers_accessed_by(instruction).empty()) {
    return is_call_of(&instruction, matrix_product) ? 2 : 1;
  }
  const auto words =
      static_cast<double>(words_in(llvm::isa<llvm::StoreInst>(instruction)
                                       ? instruction.getOperand(0)->getType()
                                       : instruction.getType()));
  return is_device_load(instruction) ? 4 + 6 * words : 2 + 2 * words;
}

}  // namespace

FusionCost::FusionCost(llvm::Function& function, const Dependence& dependence) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (llvm::BasicBlock& block : function) {
    const double turns =
        std::pow(usual_turns, std::min(loops.getLoopDepth(&block), 2U));
    for (llvm::Instruction& each : block) {
      const double time = turns * time_of(each);
      time_.at(dependence.of(&each)) += time;
      load_time_.at(dependence.of(&each)) += is_device_load(each) ? time : 0;
    }
  }
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    // Members run a region in turn, and so share its registers.
    if (dependence.is_in_region(loop->getHeader())) {
      continue;
    }
    llvm::SmallPtrSet<const llvm::Value*, 32> held;
    ByAxes& words = loop_registers_.emplace_back(ByAxes{working_registers});
    for (llvm::BasicBlock* block : loop->blocks()) {
      for (llvm::Instruction& each : *block) {
        // Results that an uneven loop puts aside are moved about first.
        words.at(dependence.of(&each)) += each.isVolatile() ? 1 : 0;
        if (is_device_load(each) ||
            (llvm::isa<llvm::PHINode>(each) && block == loop->getHeader())) {
          held.insert(&each);
        }
        for (const llvm::Value* operand : each.operand_values()) {
          if (llvm::isa<llvm::Instruction>(operand) &&
              loop->isLoopInvariant(operand) && dependence.of(operand) != 0 &&
              !llvm::isa<llvm::PHINode>(each) &&
              !llvm::isa<llvm::AllocaInst>(operand)) {
            held.insert(operand);
          }
        }
      }
    }
    for (const llvm::Value* value : held) {
      words.at(dependence.of(value)) +=
          static_cast<double>(words_in(value->getType()));
    }
  }
}

double FusionCost::total(const ByAxes& parts, const Tiling& tiling) {
  double sum = 0;
  for (const Axes axes : llvm::seq<Axes>(parts.size())) {
    sum += parts.at(axes) * tiling.copies(axes);
  }
  return sum;
}

double FusionCost::time(const Tiling& tiling) const {
  return total(time_, tiling) / tiling.members();
}

bool FusionCost::spares_many_loads(const Tiling& tiling) const {
  const double saved =
      total(load_time_, {}) - total(load_time_, tiling) / tiling.members();
  return saved >= time({}) / 20;
}

uint64_t FusionCost::registers(const Tiling& tiling) const {
  double most = 0;
  for (const ByAxes& words : loop_registers_) {
    most = std::max(most, total(words, tiling));
  }
  return static_cast<uint64_t>(most);
}

}  // namespace metalloid::compiler::cuda
