#include "compiler/passes/narrow_vector_accesses.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

const NamedPass narrow_pass("narrow-vector-accesses", narrow_vector_accesses);

struct Component {
  llvm::Value* address;
  llvm::Align alignment;
};

Component component_of(llvm::IRBuilder<>& builder, llvm::LoadInst& whole,
                       llvm::Value* index) {
  llvm::Type* element = whole.getType()->getScalarType();
  const uint64_t size = element->getPrimitiveSizeInBits() / 8;
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(index);
  return {
      builder.CreateGEP(element, whole.getPointerOperand(),
                        builder.CreateZExtOrTrunc(index, builder.getInt64Ty())),
      llvm::commonAlignment(whole.getAlign(), known != nullptr
                                                  ? known->getZExtValue() * size
                                                  : size)};
}

/// The load of a vector that `user` alone takes as its first operand.
llvm::LoadInst* vector_loaded_for(llvm::Instruction& user) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(user.getOperand(0));
  return load != nullptr && load->hasOneUse() && !load->isAtomic() &&
                 load->getParent() == user.getParent() &&
                 load->getType()->getScalarSizeInBits() >= 8
             ? load
             : nullptr;
}

bool writes_between(llvm::Instruction& first, llvm::Instruction& last) {
  return std::any_of(first.getIterator(), last.getIterator(),
                     [&](const llvm::Instruction& each) {
                       return &each != &first && each.mayWriteToMemory();
                     });
}

void narrow_store(llvm::StoreInst& store) {
  auto* update = llvm::dyn_cast<llvm::Instruction>(store.getValueOperand());
  if (!llvm::isa_and_nonnull<llvm::InsertElementInst, llvm::ShuffleVectorInst>(
          update) ||
      !update->hasOneUse() || update->getParent() != store.getParent()) {
    return;
  }
  llvm::LoadInst* old = vector_loaded_for(*update);
  if (old == nullptr || old->getPointerOperand() != store.getPointerOperand() ||
      old->getType() != update->getType() || writes_between(*old, store)) {
    return;
  }
  llvm::IRBuilder<> builder(&store);
  const auto write = [&](llvm::Value* value, llvm::Value* index) {
    const Component component = component_of(builder, *old, index);
    builder.CreateAlignedStore(value, component.address, component.alignment,
                               store.isVolatile());
  };
  if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(update)) {
    const llvm::ArrayRef<int> mask = shuffle->getShuffleMask();
    const int width = static_cast<int>(mask.size());
    // `v = v.yx` takes old components to new places.
    for (int index = 0; index < width; ++index) {
      if (mask[index] != index && mask[index] < width) {
        return;
      }
    }
    for (int index = 0; index < width; ++index) {
      if (mask[index] >= width) {
        write(builder.CreateExtractElement(shuffle->getOperand(1),
                                           mask[index] - width),
              builder.getInt64(index));
      }
    }
  } else {
    write(update->getOperand(1), update->getOperand(2));
  }
  store.eraseFromParent();
  update->eraseFromParent();
  old->eraseFromParent();
}

void narrow_load(llvm::ExtractElementInst& extraction) {
  llvm::LoadInst* whole = vector_loaded_for(extraction);
  if (whole == nullptr || writes_between(*whole, extraction)) {
    return;
  }
  llvm::IRBuilder<> builder(&extraction);
  const Component component =
      component_of(builder, *whole, extraction.getIndexOperand());
  extraction.replaceAllUsesWith(
      builder.CreateAlignedLoad(extraction.getType(), component.address,
                                component.alignment, whole->isVolatile()));
  extraction.eraseFromParent();
  whole->eraseFromParent();
}

}  // namespace

void narrow_vector_accesses(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
        narrow_store(*store);
      } else if (auto* extraction =
                     llvm::dyn_cast<llvm::ExtractElementInst>(&instruction)) {
        narrow_load(*extraction);
      }
    }
  }
}

}  // namespace metalloid::compiler
