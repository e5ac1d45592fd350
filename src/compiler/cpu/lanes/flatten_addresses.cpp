// Makes every address a sum in bytes, and lets loops carry offsets in place of
// pointers. The part that differs between lanes then stays outside the loop,
// and the object that an address is in stays in sight.
//
//   %p = phi ptr [%start, %before], [(getelementptr float, %p, 8), %loop]
//   =>
//   %offset = phi i64 [0, %before], [(%offset + 32), %loop]
//   %p = getelementptr i8, ptr %start, i64 %offset
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/Dominators.h>

#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Instruction;
using llvm::Value;

constexpr size_t max_web_size = 256;

/// The pointers between a phi and a base that all of them are offsets from.
class Web {
 public:
  Web(llvm::PHINode& phi, Value* base, const llvm::DominatorTree& dominators)
      : base_(base) {
    pointers_.insert(&phi);
    for (size_t next = 0; next < pointers_.size() && is_whole_; ++next) {
      Instruction* pointer = pointers_[next];
      is_whole_ = pointers_.size() < max_web_size &&
                  (!llvm::isa<llvm::PHINode>(pointer) ||
                   dominators.dominates(base, pointer));
      for (Value* source : pointer->operand_values()) {
        if (source->getType()->isPointerTy() && !offset_of_leaf(source)) {
          is_whole_ &= llvm::isa<llvm::PHINode, llvm::SelectInst,
                                 llvm::GetElementPtrInst>(source);
          if (is_whole_) {
            pointers_.insert(llvm::cast<Instruction>(source));
          }
        }
      }
    }
  }

  bool is_whole() const { return is_whole_; }

  void rebase() {
    for (Instruction* pointer : pointers_) {
      offset_of(pointer);
    }
    for (Instruction* pointer : pointers_) {
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) {
        for (const llvm::Use& source : phi->incoming_values()) {
          llvm::cast<llvm::PHINode>(offsets_[phi])
              ->addIncoming(offset_of(source), phi->getIncomingBlock(source));
        }
      }
    }
    for (Instruction* pointer : pointers_) {
      if (llvm::isa<llvm::PHINode>(pointer)) {
        llvm::IRBuilder<> builder(
            &*pointer->getParent()->getFirstInsertionPt());
        replace_and_erase(*pointer,
                          builder.CreatePtrAdd(base_, offsets_[pointer]));
      }
    }
  }

 private:
  /// Offsets from a variable may be constant expressions.
  std::optional<int64_t> offset_of_leaf(const Value* pointer) const {
    if (pointer == base_ || llvm::isa<llvm::UndefValue>(pointer)) {
      return 0;
    }
    if (!llvm::isa<llvm::Constant>(pointer) ||
        !llvm::isa<llvm::Constant>(base_)) {
      return std::nullopt;
    }
    return pointer->getPointerOffsetFrom(base_, pointers_[0]->getDataLayout());
  }

  Value* offset_of(Value* pointer) {
    llvm::IRBuilder<> builder(pointer->getContext());
    if (const std::optional<int64_t> known = offset_of_leaf(pointer)) {
      return builder.getInt64(*known);
    }
    if (Value* known = offsets_.lookup(pointer)) {
      return known;
    }
    auto* step = llvm::cast<Instruction>(pointer);
    builder.SetInsertPoint(step);
    Value* offset = nullptr;
    if (llvm::isa<llvm::PHINode>(step)) {
      offset = builder.CreatePHI(builder.getInt64Ty(), step->getNumOperands());
    } else if (llvm::isa<llvm::SelectInst>(step)) {
      Value* if_true = offset_of(step->getOperand(1));
      offset = builder.CreateSelect(step->getOperand(0), if_true,
                                    offset_of(step->getOperand(2)));
    } else {
      offset = builder.CreateAdd(offset_of(step->getOperand(0)),
                                 step->getOperand(1));
    }
    return offsets_[pointer] = offset;
  }

  Value* base_;
  bool is_whole_ = true;
  llvm::SetVector<Instruction*> pointers_;
  llvm::DenseMap<Value*, Value*> offsets_;
};

/// The nearer the base, the likelier it is that the offsets are uniform.
void rebase(llvm::PHINode& phi, const llvm::DominatorTree& dominators) {
  const auto from_before =
      llvm::find_if(phi.incoming_values(), [&](const llvm::Use& source) {
        return !llvm::isa<llvm::UndefValue>(source) &&
               !dominators.dominates(phi.getParent(),
                                     phi.getIncomingBlock(source));
      });
  if (from_before == phi.incoming_values().end()) {
    return;
  }
  for (Value* base = *from_before; base != nullptr;) {
    if (Web web(phi, base, dominators); web.is_whole()) {
      web.rebase();
      return;
    }
    auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(base);
    base = step != nullptr ? step->getPointerOperand() : nullptr;
  }
}

const NamedPass flatten_pass("flatten-addresses", flatten_addresses);

}  // namespace

void flatten_addresses(llvm::Module& module) {
  llvm::SmallVector<llvm::WeakVH> phis;
  for (Instruction* instruction : instructions_of(module)) {
    llvm::IRBuilder<> builder(instruction);
    const auto* bits = llvm::dyn_cast<llvm::PossiblyDisjointInst>(instruction);
    if (llvm::isa<llvm::GetElementPtrInst>(instruction)) {
      replace_and_erase(
          *instruction,
          builder.CreatePtrAdd(
              instruction->getOperand(0),
              llvm::emitGEPOffset(&builder, module.getDataLayout(), instruction,
                                  /*NoAssumptions=*/true)));
    } else if (bits != nullptr && bits->isDisjoint()) {
      replace_and_erase(*instruction,
                        builder.CreateAdd(bits->getOperand(0),
                                          bits->getOperand(1), "", true, true));
    } else if (llvm::isa<llvm::PHINode>(instruction) &&
               instruction->getType()->isPointerTy()) {
      phis.emplace_back(instruction);
    }
  }
  const llvm::DominatorTree dominators(kernel_of(module));
  for (Value* phi : phis) {
    if (phi != nullptr) {
      rebase(*llvm::cast<llvm::PHINode>(phi), dominators);
    }
  }
}

}  // namespace metalloid::compiler::cpu
