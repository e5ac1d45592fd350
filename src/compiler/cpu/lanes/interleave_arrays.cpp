// Makes each private array that is still in memory one for a whole vector. The
// lanes' elements lie side by side, so that a uniform index loads registers. If
// the array's address may be seen, each lane has a whole array in one piece.
//
//   %a = alloca [8 x float];  load float, ptr (%a + 4 * %i)
//   =>
//   %a = alloca [1024 x i8];  load float, ptr (%a + 4 * %lane + 128 * %i)
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Instruction;
using llvm::Value;

class PrivateArray {
 public:
  PrivateArray(llvm::AllocaInst& array, unsigned width)
      : array_(array), layout_(array.getDataLayout()), width_(width) {
    pointers_.insert(&array);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows as it is walked.
    for (size_t next = 0; next < pointers_.size(); ++next) {
      for (llvm::Use& use : pointers_[next]->uses()) {
        follow(use);
      }
    }
    // Order is kept, so two of its own addresses may be compared.
    is_seen_ |= llvm::any_of(choices_, [&](const Instruction* choice) {
      return llvm::any_of(choice->operand_values(), [&](const Value* operand) {
        return operand->getType()->isPointerTy() &&
               !pointers_.contains(const_cast<Value*>(operand));
      });
    });
  }

  void widen() {
    const uint64_t bytes = llvm::alignTo(
        array_.getAllocationSize(layout_)->getFixedValue(),
        std::max(array_.getAlign().value(), is_seen_ ? 1 : element_bytes_));
    llvm::IRBuilder<> builder(&array_);
    llvm::AllocaInst* wide = builder.CreateAlloca(
        llvm::ArrayType::get(builder.getInt8Ty(), bytes * width_));
    wide->setAlignment(std::max(array_.getAlign(), llvm::Align(32)));
    wide->takeName(&array_);
    wide->setMetadata(widened_metadata,
                      llvm::MDNode::get(builder.getContext(), {}));
    Value* lane =
        builder.CreateZExt(vector_lane(builder, width_), builder.getInt64Ty());
    Value* own = builder.CreatePtrAdd(
        wide, builder.CreateMul(
                  lane, builder.getInt64(is_seen_ ? bytes : element_bytes_)));
    if (!is_seen_) {
      wide->setMetadata(interleaved_metadata,
                        llvm::MDNode::get(builder.getContext(), {}));
      for (Value* pointer : pointers_) {
        if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer)) {
          builder.SetInsertPoint(step);
          step->setOperand(1, builder.CreateMul(step->getOperand(1),
                                                builder.getInt64(width_)));
        }
      }
      for (Instruction* access : accesses_) {
        split(*access);
      }
    }
    replace_and_erase(array_, own);
  }

 private:
  uint64_t bytes_of(Instruction& access) const {
    return layout_.getTypeStoreSize(llvm::getLoadStoreType(&access));
  }

  void follow(llvm::Use& use) {
    auto* user = llvm::cast<Instruction>(use.getUser());
    if (llvm::isa<llvm::GetElementPtrInst>(user)) {
      const unsigned zeros =
          llvm::computeKnownBits(user->getOperand(1), layout_)
              .countMinTrailingZeros();
      element_bytes_ =
          std::min(element_bytes_, uint64_t{1} << std::min(zeros, 3U));
      pointers_.insert(user);
    } else if (llvm::isa<llvm::PHINode, llvm::SelectInst>(user)) {
      choices_.push_back(user);
      pointers_.insert(user);
    } else if (llvm::isa<llvm::ICmpInst>(user)) {
      choices_.push_back(user);
    } else if (llvm::isa<llvm::LoadInst>(user) ||
               (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1)) {
      element_bytes_ = std::min(element_bytes_, bytes_of(*user));
      accesses_.push_back(user);
    } else {
      is_seen_ = true;
    }
  }

  /// What is longer than an element is no longer in one piece.
  void split(Instruction& access) {
    const uint64_t bytes = bytes_of(access);
    if (bytes == element_bytes_) {
      return;
    }
    llvm::IRBuilder<> builder(&access);
    llvm::Type* whole = builder.getIntNTy(8 * bytes);
    llvm::Type* piece = builder.getIntNTy(8 * element_bytes_);
    const bool is_load = llvm::isa<llvm::LoadInst>(access);
    Value* bits =
        is_load ? llvm::Constant::getNullValue(whole)
                : builder.CreateBitOrPointerCast(access.getOperand(0), whole);
    for (uint64_t offset = 0; offset < bytes; offset += element_bytes_) {
      Value* address =
          builder.CreatePtrAdd(llvm::getLoadStorePointerOperand(&access),
                               builder.getInt64(offset * width_));
      if (is_load) {
        Value* part = builder.CreateAlignedLoad(piece, address, llvm::Align(1));
        bits = builder.CreateOr(
            builder.CreateShl(builder.CreateZExt(part, whole), 8 * offset),
            bits);
      } else {
        builder.CreateAlignedStore(
            builder.CreateTrunc(builder.CreateLShr(bits, 8 * offset), piece),
            address, llvm::Align(1));
      }
    }
    replace_and_erase(
        access, is_load ? builder.CreateBitOrPointerCast(bits, access.getType())
                        : nullptr);
  }

  llvm::AllocaInst& array_;
  const llvm::DataLayout& layout_;
  unsigned width_;
  uint64_t element_bytes_ = 8;
  bool is_seen_ = false;
  llvm::SetVector<Value*> pointers_;
  std::vector<Instruction*> choices_;
  std::vector<Instruction*> accesses_;
};

const NamedPass interleave_pass("interleave-arrays", [](llvm::Module& module) {
  interleave_arrays(module, 32);
});

}  // namespace

void interleave_arrays(llvm::Module& module, unsigned width) {
  llvm::SmallVector<llvm::AllocaInst*> arrays;
  for (Instruction& instruction : kernel_of(module).getEntryBlock()) {
    if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      arrays.push_back(array);
    }
  }
  for (llvm::AllocaInst* array : arrays) {
    PrivateArray(*array, width).widen();
  }
}

}  // namespace metalloid::compiler::cpu
