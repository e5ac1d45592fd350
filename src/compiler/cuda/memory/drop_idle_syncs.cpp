// Each SIMD operation orders memory among its lanes, which keeps loads from
// moving past it. Between two barriers with only reads, there is nothing to
// order.
//
//   barrier
//   %x = load ptr @tile
//   call void @llvm.nvvm.bar.warp.sync(i32 -1)
//   %y = load ptr @tile + 16
//   barrier
//
// loses its third line.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/cuda/launch_facts.h"
#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// Bits, for accesses of memory that another lane could write.
using Traffic = unsigned;
constexpr Traffic reads = 1;
constexpr Traffic writes = 2;

bool is_warp_sync(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr &&
         call->getIntrinsicID() == llvm::Intrinsic::nvvm_bar_warp_sync;
}

Traffic traffic_of(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (!instruction.mayReadOrWriteMemory() || is_warp_sync(instruction) ||
      instruction.isLifetimeStartOrEnd() ||
      (call != nullptr && call->onlyAccessesInaccessibleMemory())) {
    return 0;
  }
  const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
  if (address != nullptr && (is_private(address) || is_unchanging(address))) {
    return 0;
  }
  return instruction.mayWriteToMemory() ? reads | writes : reads;
}

/// For each sync, the traffic between it and the barriers on one side of it.
template <class Neighbours, class Order>
llvm::DenseMap<llvm::Instruction*, Traffic> traffic_beside(
    llvm::ArrayRef<llvm::BasicBlock*> blocks, Neighbours neighbours_of,
    Order in_order) {
  llvm::DenseMap<llvm::Instruction*, Traffic> at_syncs;
  llvm::DenseMap<llvm::BasicBlock*, Traffic> at_ends;
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (llvm::BasicBlock* block : blocks) {
      Traffic traffic = 0;
      for (llvm::BasicBlock* neighbour : neighbours_of(block)) {
        traffic |= at_ends.lookup(neighbour);
      }
      for (llvm::Instruction& each : in_order(*block)) {
        traffic = is_group_barrier(each) ? 0 : traffic | traffic_of(each);
        if (is_warp_sync(each)) {
          at_syncs[&each] = traffic;
        }
      }
      has_changed |= std::exchange(at_ends[block], traffic) != traffic;
    }
  }
  return at_syncs;
}

/// Of those that all lanes come to with no write between them, the first orders
/// the writes before and the last those after.
void drop_middle_syncs(llvm::BasicBlock& block) {
  llvm::SmallVector<llvm::Instruction*, 2> row;
  for (llvm::Instruction& each : llvm::make_early_inc_range(block)) {
    if (!is_warp_sync(each)) {
      if ((traffic_of(each) & writes) != 0) {
        row.clear();
      }
      continue;
    }
    const auto* lanes = llvm::dyn_cast<llvm::ConstantInt>(each.getOperand(0));
    if (lanes != nullptr && lanes->isMinusOne()) {
      if (row.size() == 2) {
        row.pop_back_val()->eraseFromParent();
      }
      row.push_back(&each);
    }
  }
}

const NamedPass idle_syncs_pass("drop-idle-syncs", drop_idle_syncs);

}  // namespace

void drop_idle_syncs(llvm::Module& module) {
  if (calls_of(module, "llvm.nvvm.bar.warp.sync").empty()) {
    return;
  }
  auto blocks = llvm::to_vector(llvm::post_order(&entry_point_of(module)));
  const auto after = traffic_beside(
      blocks, [](llvm::BasicBlock* block) { return llvm::successors(block); },
      [](llvm::BasicBlock& block) { return llvm::reverse(block); });
  std::ranges::reverse(blocks);
  const auto before = traffic_beside(
      blocks, [](llvm::BasicBlock* block) { return llvm::predecessors(block); },
      [](llvm::BasicBlock& block) -> llvm::BasicBlock& { return block; });
  for (const auto& [sync, earlier] : before) {
    const Traffic later = after.lookup(sync);
    if (earlier == 0 || later == 0 || ((earlier | later) & writes) == 0) {
      sync->eraseFromParent();
    }
  }
  llvm::for_each(entry_point_of(module), drop_middle_syncs);
}

}  // namespace metalloid::compiler::cuda
