// One index that is no constant puts a thread's whole array in memory. Where
// that would cost more than comparing the index with each of its values, this
// compares, and the array can stay in registers.
//
//   %x = load float, ptr (%pair + 4 * %i)
//
// becomes
//
//   %x = select i1 (%i & 1), (load float, ptr %pair + 4), (load float, ptr
//   %pair)
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

#include <cmath>

#include "compiler/cuda/launch_facts.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr uint64_t max_elements = 32;

/// How many selects are as slow as an access of a thread's memory.
constexpr double selects_per_access = 3;

/// A load of the element at `index`.
struct IndexedLoad {
  llvm::LoadInst* load;

  /// It may be another such load, which is replaced.
  llvm::WeakTrackingVH index;
};

class ArrayUses {
 public:
  ArrayUses(llvm::AllocaInst& array, const llvm::LoopInfo& loops)
      : array_(array), loops_(loops) {}

  /// None if the array would stay in memory anyway, or had better.
  std::vector<IndexedLoad> indexed_loads() {
    const auto size = array_.getAllocationSize(array_.getDataLayout());
    size_bytes_ = size ? size->getFixedValue() : 0;
    return size && visit_users(array_) && saved_ >= 0
               ? loads_
               : std::vector<IndexedLoad>();
  }

 private:
  double turns_of(const llvm::Instruction& instruction) const {
    return std::pow(16.0, loops_.getLoopDepth(instruction.getParent()));
  }

  bool visit_indexed(llvm::GetElementPtrInst& step) {
    const llvm::DataLayout& layout = array_.getDataLayout();
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
    llvm::APInt offset(64, 0);
    if (step.getPointerOperand() != &array_ ||
        !step.collectOffset(layout, 64, indices, offset) ||
        indices.size() != 1 || !offset.isZero()) {
      return false;
    }
    const auto& [index, scale] = indices.front();
    for (llvm::User* user : step.users()) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
      if (load == nullptr || !load->isSimple() || scale.isZero() ||
          scale != layout.getTypeAllocSize(load->getType())) {
        return false;
      }
      const uint64_t count = size_bytes_ / scale.getZExtValue();
      if (count == 0 || count > max_elements) {
        return false;
      }
      saved_ -= turns_of(*load) * static_cast<double>(count);
      loads_.push_back({load, index});
    }
    return true;
  }

  bool visit_users(llvm::Instruction& address) {
    return llvm::all_of(address.users(), [&](llvm::User* user) {
      auto* each = llvm::cast<llvm::Instruction>(user);
      if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(each)) {
        return step->hasAllConstantIndices() ? visit_users(*step)
                                             : visit_indexed(*step);
      }
      if (each->isLifetimeStartOrEnd()) {
        return true;
      }
      saved_ += turns_of(*each) * selects_per_access;
      return !each->isVolatile() &&
             (llvm::getLoadStorePointerOperand(each) == &address ||
              llvm::isa<llvm::MemSetInst>(each));
    });
  }

  llvm::AllocaInst& array_;
  const llvm::LoopInfo& loops_;
  uint64_t size_bytes_ = 0;
  double saved_ = 0;
  std::vector<IndexedLoad> loads_;
};

void select_element(llvm::AllocaInst& array, const IndexedLoad& indexed) {
  llvm::IRBuilder<> builder(indexed.load);
  llvm::Type* type = indexed.load->getType();
  const llvm::DataLayout& layout = array.getDataLayout();
  const uint64_t count =
      array.getAllocationSize(layout).value() / layout.getTypeAllocSize(type);
  llvm::SmallVector<llvm::Value*> choices;
  for (const uint64_t index : llvm::seq(count)) {
    choices.push_back(builder.CreateAlignedLoad(
        type, builder.CreateConstGEP1_64(type, &array, index), llvm::Align(1)));
  }
  for (uint64_t bit = 1; bit < count; bit *= 2) {
    llvm::Value* is_set = builder.CreateIsNotNull(builder.CreateAnd(
        builder.CreateZExtOrTrunc(indexed.index, builder.getInt32Ty()), bit));
    for (uint64_t index = 0; index + bit < count; index += 2 * bit) {
      choices[index] =
          builder.CreateSelect(is_set, choices[index + bit], choices[index]);
    }
  }
  auto* step = llvm::cast<llvm::Instruction>(indexed.load->getPointerOperand());
  indexed.load->replaceAllUsesWith(choices[0]);
  indexed.load->eraseFromParent();
  if (step->use_empty()) {
    step->eraseFromParent();
  }
}

const NamedPass select_elements_pass("select-array-elements",
                                     select_array_elements);

}  // namespace

void select_array_elements(llvm::Module& module) {
  llvm::Function& kernel = entry_point_of(module);
  const llvm::DominatorTree dominators(kernel);
  const llvm::LoopInfo loops(dominators);
  std::vector<std::pair<llvm::AllocaInst*, IndexedLoad>> chosen;
  for (llvm::Instruction& each : kernel.getEntryBlock()) {
    if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(&each)) {
      for (const IndexedLoad& load : ArrayUses(*array, loops).indexed_loads()) {
        chosen.emplace_back(array, load);
      }
    }
  }
  for (const auto& [array, load] : chosen) {
    select_element(*array, load);
  }
  if (!chosen.empty()) {
    run_llvm_passes(module, "function(sroa)");
  }
}

}  // namespace metalloid::compiler::cuda
