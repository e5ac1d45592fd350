#include "compiler/cuda/fusion/replicate.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/passes.h"

namespace metalloid::compiler::cuda {
namespace {

class Replicator {
 public:
  Replicator(llvm::Function& function, const Tiles& tiles,
             const Dependence& dependence, const Tiling& tiling)
      : function_(function),
        tiles_(tiles),
        dependence_(dependence),
        tiling_(tiling),
        originals_(llvm::to_vector(
            llvm::make_pointer_range(llvm::instructions(function)))) {}

  void run(const GroupPosition& origin) {
    for (llvm::Instruction* original : originals_) {
      if (!dependence_.is_in_region(original->getParent())) {
        copy_instruction(*original);
      }
    }
    for (const Region& region : dependence_.regions()) {
      copy_region(region);
    }
    for_each_copy([&](llvm::Instruction& /*original*/, llvm::Instruction& copy,
                      unsigned member) { remap(copy, member); });
    for (const Region& region : dependence_.regions()) {
      const auto& heads = copies_[region.head].values;
      const auto& joins = copies_[region.join].values;
      for (size_t index = 1; index < heads.size(); ++index) {
        llvm::cast<llvm::BasicBlock>(joins[index - 1])
            ->getTerminator()
            ->setSuccessor(0, llvm::cast<llvm::BasicBlock>(heads[index]));
      }
    }
    fill_in(origin);
  }

 private:
  /// The first is the original.
  struct Copies {
    Axes axes = 0;
    llvm::SmallVector<llvm::Value*, 1> values;
  };

  void copy_instruction(llvm::Instruction& original) {
    Copies copies = {dependence_.of(&original), {&original}};
    while (copies.values.size() < tiling_.copies(copies.axes)) {
      llvm::Instruction* copy = original.clone();
      copy->insertAfter(llvm::cast<llvm::Instruction>(copies.values.back()));
      copies.values.push_back(copy);
    }
    copies_[&original] = std::move(copies);
  }

  void copy_region(const Region& region) {
    const auto add = [&](llvm::Value& original, llvm::Value& copy) {
      copies_[&original].axes = region.axes;
      copies_[&original].values.push_back(&copy);
    };
    for (const unsigned number : llvm::seq(tiling_.copies(region.axes))) {
      for (llvm::BasicBlock* block : region.blocks) {
        llvm::ValueToValueMapTy unused;
        llvm::BasicBlock* copy =
            number == 0 ? block
                        : llvm::CloneBasicBlock(block, unused, "", &function_);
        add(*block, *copy);
        for (auto [original, its_copy] : llvm::zip(*block, *copy)) {
          add(original, its_copy);
        }
      }
    }
  }

  template <class Visit>
  void for_each_copy(Visit visit) {
    for (llvm::Instruction* original : originals_) {
      const Copies& copies = copies_.find(original)->second;
      for (const auto [number, copy] : llvm::enumerate(copies.values)) {
        visit(*original, *llvm::cast<llvm::Instruction>(copy),
              tiling_.first_member_of(number, copies.axes));
      }
    }
  }

  llvm::Value* value_in(llvm::Value* original, unsigned member) const {
    const auto found = copies_.find(original);
    return found == copies_.end()
               ? original
               : found->second
                     .values[tiling_.copy_for(member, found->second.axes)];
  }

  void remap(llvm::Instruction& copy, unsigned member) const {
    if (const llvm::DILocation* line = copy.getDebugLoc();
        line != nullptr && member != 0 && copy.mayWriteToMemory()) {
      copy.setDebugLoc(line->cloneWithDiscriminator(
          tiling_.along(x_axis, member) | tiling_.along(y_axis, member)
                                              << member_bits_per_axis));
    }
    for (llvm::Use& operand : copy.operands()) {
      operand.set(value_in(operand, member));
    }
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&copy)) {
      for (const unsigned index : llvm::seq(phi->getNumIncomingValues())) {
        phi->setIncomingBlock(
            index, llvm::cast<llvm::BasicBlock>(
                       value_in(phi->getIncomingBlock(index), member)));
      }
    }
  }

  /// What a read of the position or a stand-in becomes. Null for the rest.
  llvm::Value* replacement_of(llvm::Instruction& copy, unsigned member,
                              const GroupPosition& origin) const {
    llvm::IRBuilder<> builder(&copy);
    if (const Axes axis = axis_read_by(&copy)) {
      return builder.CreateAdd(origin.at(axis - 1),
                               builder.getInt32(tiling_.along(axis, member)),
                               "", true, true);
    }
    if (is_call_of(&copy, in_any_member)) {
      return builder.CreateOr(copies_.lookup(copy.getOperand(0)).values);
    }
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&copy);
    return call != nullptr && call->getCalledOperand()->getName().starts_with(
                                  common_quotient)
               ? call->getArgOperand(0)
               : nullptr;
  }

  void fill_in(const GroupPosition& origin) {
    const std::vector<Axes>& tile_axes = dependence_.of_tiles();
    const auto distances = tiles_.lay_out(function_, tiling_, tile_axes);
    llvm::SmallVector<llvm::Instruction*> replaced;
    for_each_copy([&](llvm::Instruction& original, llvm::Instruction& copy,
                      unsigned member) {
      if (const std::optional<size_t> tile =
              tiles_.tile_entered_by(&original)) {
        copy.setOperand(
            1,
            llvm::ConstantInt::getSigned(
                copy.getOperand(1)->getType(),
                distances[*tile][tiling_.copy_for(member, tile_axes[*tile])]));
      } else if (llvm::Value* value = replacement_of(copy, member, origin)) {
        copy.replaceAllUsesWith(value);
        replaced.push_back(&copy);
      }
    });
    llvm::for_each(replaced, std::mem_fn(&llvm::Instruction::eraseFromParent));
  }

  llvm::Function& function_;
  const Tiles& tiles_;
  const Dependence& dependence_;
  Tiling tiling_;
  llvm::SmallVector<llvm::Instruction*> originals_;
  llvm::DenseMap<llvm::Value*, Copies> copies_;
};

}  // namespace

void replicate(llvm::Function& function, const Tiles& tiles,
               const Dependence& dependence, const Tiling& tiling,
               const GroupPosition& origin) {
  Replicator(function, tiles, dependence, tiling).run(origin);
}

}  // namespace metalloid::compiler::cuda
