// Operands that are widened halves or bfloats lose nothing in the tensor cores'
// narrow instructions, which take their right operand transposed.
//
//   %a = fpext <2 x half> %left to <2 x float>
//   %b = fpext <2 x half> %right to <2 x float>
//   call <2 x float> @__msl_matrix_product(i32 -1, %a, %b, %sums)
//
// becomes, with each pair as a word,
//
//   %turned = call i32 @__msl_cuda_transpose(i32 %right)
//   call <2 x float> @__msl_cuda_half_product(i32 %left, i32 %turned, %sums)
//
// A right operand that comes straight from memory is loaded transposed instead.
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// Whether it only moves floats, or changes their signs.
bool moves_elements(const llvm::Value* value) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  return llvm::isa<llvm::InsertElementInst, llvm::ExtractElementInst,
                   llvm::ShuffleVectorInst, llvm::PHINode, llvm::SelectInst,
                   llvm::FreezeInst>(value) ||
         (instruction != nullptr &&
          instruction->getOpcode() == llvm::Instruction::FNeg);
}

/// Gives floats the narrow type that they were widened from.
class Narrower {
 public:
  Narrower(llvm::Type* element, const llvm::DataLayout& layout)
      : element_(element), layout_(layout) {}

  bool can_narrow(llvm::Value* start) const {
    llvm::SmallVector<llvm::Value*> pending = {start};
    llvm::SmallPtrSet<llvm::Value*, 16> seen;
    while (!pending.empty()) {
      llvm::Value* value = pending.pop_back_val();
      if (!value->getType()->isFPOrFPVectorTy() || !seen.insert(value).second ||
          narrowed_.contains(value) || source_of(value) != nullptr) {
        continue;
      }
      if (!moves_elements(value)) {
        return false;
      }
      llvm::append_range(pending,
                         llvm::cast<llvm::User>(value)->operand_values());
    }
    return true;
  }

  llvm::Value* narrow(llvm::Value* value) {
    if (llvm::Value* source = source_of(value)) {
      return source;
    }
    if (llvm::Value* known = narrowed_.lookup(value)) {
      return known;
    }
    auto* wide = llvm::cast<llvm::Instruction>(value);
    llvm::Instruction* copy = wide->clone();
    copy->mutateType(wide->getType()->getWithNewType(element_));
    copy->insertBefore(wide->getIterator());
    narrowed_[wide] = copy;
    for (llvm::Use& operand : copy->operands()) {
      if (operand->getType()->isFPOrFPVectorTy()) {
        operand.set(narrow(operand));
      }
    }
    return copy;
  }

 private:
  /// The operand of a widening, or a constant that narrows exactly. Else null.
  llvm::Value* source_of(llvm::Value* value) const {
    llvm::Type* type = value->getType()->getWithNewType(element_);
    if (auto* widening = llvm::dyn_cast<llvm::FPExtInst>(value)) {
      return widening->getSrcTy() == type ? widening->getOperand(0) : nullptr;
    }
    auto* constant = llvm::dyn_cast<llvm::Constant>(value);
    if (constant == nullptr) {
      return nullptr;
    }
    llvm::Constant* narrow = llvm::ConstantFoldCastOperand(
        llvm::Instruction::FPTrunc, constant, type, layout_);
    const bool is_exact =
        llvm::isa<llvm::UndefValue>(constant) ||
        (narrow != nullptr &&
         llvm::ConstantFoldCastOperand(llvm::Instruction::FPExt, narrow,
                                       value->getType(), layout_) == constant);
    return is_exact ? narrow : nullptr;
  }

  llvm::Type* element_;
  const llvm::DataLayout& layout_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> narrowed_;
};

class Transposer {
 public:
  /// Products in one block share the result.
  llvm::Value* transpose(llvm::Value* pair, llvm::IRBuilder<>& builder) {
    if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(pair)) {
      pair = cast->getOperand(0);
    }
    if (is_narrow_load(pair)) {
      return reload(*llvm::cast<llvm::CallInst>(pair));
    }
    llvm::Value*& turned = turned_[{pair, builder.GetInsertBlock()}];
    if (turned == nullptr) {
      llvm::Type* word = builder.getInt32Ty();
      turned = builder.CreateCall(
          declare_operation(*builder.GetInsertBlock()->getModule(),
                            "__msl_cuda_transpose", word, {word}),
          {builder.CreateBitCast(pair, word)});
    }
    return turned;
  }

 private:
  llvm::Value* reload(llvm::CallInst& load) {
    llvm::Value*& turned = turned_[{&load, nullptr}];
    if (turned == nullptr) {
      llvm::IRBuilder<> builder(&load);
      llvm::Value* flag = builder.CreateZExt(
          builder.CreateIsNull(load.getArgOperand(3)), builder.getInt32Ty());
      llvm::Instruction* copy = builder.Insert(load.clone());
      copy->setOperand(3, flag);
      turned = copy;
    }
    return turned;
  }

  llvm::DenseMap<std::pair<llvm::Value*, llvm::BasicBlock*>, llvm::Value*>
      turned_;
};

void narrow_products(llvm::Function& function, llvm::Type* element,
                     llvm::StringRef name) {
  Narrower narrower(element, function.getDataLayout());
  Transposer transposer;
  for (llvm::Instruction& instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr ||
        call->getCalledOperand()->getName() != "__msl_matrix_product" ||
        !narrower.can_narrow(call->getArgOperand(1)) ||
        !narrower.can_narrow(call->getArgOperand(2))) {
      continue;
    }
    llvm::IRBuilder<> builder(call);
    llvm::Type* word = builder.getInt32Ty();
    llvm::Value* left =
        builder.CreateBitCast(narrower.narrow(call->getArgOperand(1)), word);
    llvm::Value* right =
        transposer.transpose(narrower.narrow(call->getArgOperand(2)), builder);
    call->replaceAllUsesWith(builder.CreateCall(
        declare_operation(*function.getParent(), name, call->getType(),
                          {word, word, call->getType()}),
        {left, right, call->getArgOperand(3)}));
    call->eraseFromParent();
  }
}

const NamedPass narrow_pass("narrow-matrix-products", narrow_matrix_products);

}  // namespace

void narrow_matrix_products(llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  for (llvm::Function& function : module) {
    narrow_products(function, llvm::Type::getHalfTy(context), half_product);
    narrow_products(function, llvm::Type::getBFloatTy(context), bfloat_product);
  }
}

}  // namespace metalloid::compiler::cuda
