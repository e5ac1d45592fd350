// Puts each factor of a product of matrices in memory as soon as it is there,
// and only once, however many products take it.
//
//   %d = call {float, float} @__cpu_lane_product(%a0, %a1, %b0, %b1, %c0, %c1)
//   =>
//   %a = call ptr @__cpu_factor(%a0, %a1)
//   %b = call ptr @__cpu_factor(%b0, %b1)
//   %d = call {float, float} @__cpu_stored_product(%a, %b, %c0, %c1)
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <map>

#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Instruction;
using llvm::Value;

class Factors {
 public:
  explicit Factors(llvm::Function& kernel)
      : dominators_(kernel), loops_(dominators_) {}

  Value* stored(llvm::CallInst& product, unsigned first) {
    Value* a = product.getArgOperand(first);
    Value* b = product.getArgOperand(first + 1);
    Instruction* place = place_for(product, a, b);
    Value*& factor = stored_[{a, b, place->getParent()}];
    if (factor == nullptr) {
      llvm::IRBuilder<> builder(place);
      factor = call_pure(builder, lane_operation::factor, builder.getPtrTy(),
                         {a, b});
    }
    return factor;
  }

 private:
  Instruction* place_for(llvm::CallInst& product, Value* a, Value* b) const {
    auto* last = llvm::dyn_cast<Instruction>(a);
    if (auto* other = llvm::dyn_cast<Instruction>(b);
        other != nullptr &&
        (last == nullptr || dominators_.dominates(last, other))) {
      last = other;
    }
    if (last == nullptr) {
      return &product;
    }
    const llvm::Loop* loop = loops_.getLoopFor(last->getParent());
    const bool is_invariant = loop != loops_.getLoopFor(product.getParent()) &&
                              (loop == nullptr || loop->contains(&product));
    return is_invariant || last->getParent() == product.getParent()
               ? &**last->getInsertionPointAfterDef()
               : &product;
  }

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::map<std::tuple<Value*, Value*, llvm::BasicBlock*>, Value*> stored_;
};

const NamedPass store_factors_pass("store-factors", store_factors);

}  // namespace

void store_factors(llvm::Module& module) {
  if (calls_of(module, lane_operation::product).empty()) {
    return;
  }
  Factors factors(kernel_of(module));
  for (Instruction* instruction : instructions_of(module)) {
    if (callee_of(instruction) != lane_operation::product) {
      continue;
    }
    auto& product = *llvm::cast<llvm::CallInst>(instruction);
    llvm::IRBuilder<> builder(&product);
    Value* a = factors.stored(product, 0);
    Value* b = factors.stored(product, 2);
    llvm::Type* real = builder.getFloatTy();
    replace_and_erase(
        product,
        builder.CreateCall(
            declare_operation(module, lane_operation::stored_product,
                              product.getType(),
                              {a->getType(), b->getType(), real, real}),
            {a, b, product.getArgOperand(4), product.getArgOperand(5)}));
  }
}

}  // namespace metalloid::compiler::cpu
