#include "compiler/passes/guards/data_flow.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

namespace metalloid::compiler {
namespace {

constexpr size_t max_followed_values = 64;

/// Bit n stands for a vector's element n. A scalar has all or none.
using Elements = uint64_t;
constexpr Elements all_elements = ~Elements{0};

/// Whether it may be a truth value turned into a number, as a mask is.
bool is_mask(const llvm::Value& value, int depth = 0) {
  const auto* cast = llvm::dyn_cast<llvm::CastInst>(&value);
  const auto* fixed = llvm::dyn_cast<llvm::Constant>(&value);
  return value.getType()->isIntOrIntVectorTy(1) ||
         llvm::isa<llvm::SelectInst, llvm::PHINode, llvm::ShuffleVectorInst>(
             value) ||
         (fixed != nullptr && fixed->isZeroValue()) ||
         (cast != nullptr && depth < 3 &&
          is_mask(*cast->getOperand(0), depth + 1));
}

/// Whether each turn of a loop adds to it, as to a sum.
bool accumulates(const llvm::PHINode& phi, const llvm::Use& use,
                 const llvm::LoopInfo& loops) {
  const llvm::Loop* loop = loops.getLoopFor(phi.getParent());
  return loop != nullptr && loop->getHeader() == phi.getParent() &&
         loop->getLoopLatch() == phi.getIncomingBlock(use) &&
         loop->getExitingBlock() == phi.getParent() &&
         llvm::is_contained(llvm::cast<llvm::User>(use.get())->operand_values(),
                            &phi);
}

bool may_be_masked(const llvm::Use& use) {
  using llvm::Instruction;
  const auto* user = llvm::cast<Instruction>(use.getUser());
  const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
  const bool is_product =
      llvm::is_contained(
          {Instruction::And, Instruction::Mul, Instruction::FMul},
          user->getOpcode()) ||
      (user->getOpcode() == Instruction::Or &&
       user->getType()->isIntOrIntVectorTy(1)) ||
      (call != nullptr &&
       llvm::is_contained({llvm::Intrinsic::fma, llvm::Intrinsic::fmuladd},
                          call->getIntrinsicID()));
  return is_product && use.getOperandNo() < 2 &&
         is_mask(*user->getOperand(1 - use.getOperandNo()));
}

Elements moved_elements(const llvm::Use& use, Elements given) {
  const llvm::User* user = use.getUser();
  const auto* vector =
      llvm::dyn_cast<llvm::FixedVectorType>(user->getOperand(0)->getType());
  if (vector->getNumElements() > 32) {
    return 0;
  }
  if (const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(user)) {
    Elements moved = 0;
    for (const auto [to, from] :
         llvm::enumerate(shuffle->getShuffleMask().take_front(32))) {
      const unsigned own = from - use.getOperandNo() * vector->getNumElements();
      moved |= from >= 0 && own < vector->getNumElements()
                   ? (given >> own & 1) << to
                   : 0;
    }
    return moved;
  }
  const auto* place = llvm::dyn_cast<llvm::ConstantInt>(
      user->getOperand(user->getNumOperands() - 1));
  if (place == nullptr || place->uge(32)) {
    return 0;
  }
  const Elements one = Elements{1} << place->getZExtValue();
  if (llvm::isa<llvm::ExtractElementInst>(user)) {
    return (given & one) != 0 ? all_elements : 0;
  }
  return use.getOperandNo() == 1
             ? one
             : given & ~one &
                   llvm::maskTrailingOnes<Elements>(vector->getNumElements());
}

/// The elements of the user's result that depend on those given of its operand.
Elements dependent_elements(const llvm::Use& use, Elements given,
                            const llvm::LoopInfo& loops) {
  const llvm::User* user = use.getUser();
  if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(user)) {
    return accumulates(*phi, use, loops) ? given : 0;
  }
  if (llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst,
                llvm::ShuffleVectorInst>(user)) {
    return moved_elements(use, given);
  }
  const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
  const bool is_elementwise =
      llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CmpInst>(
          user) ||
      (llvm::isa<llvm::CastInst>(user) &&
       (given == all_elements || !llvm::isa<llvm::BitCastInst>(user))) ||
      (llvm::isa<llvm::SelectInst>(user) && use.getOperandNo() == 0) ||
      (call != nullptr && call->doesNotAccessMemory() && !call->isConvergent());
  return is_elementwise && !may_be_masked(use) ? given : 0;
}

/// The block in which the two sides of `a ? b : c` meet, or null.
llvm::BasicBlock* join_of(llvm::BranchInst& branch) {
  llvm::BasicBlock* join = branch.getSuccessor(0)->getSingleSuccessor();
  return join != nullptr &&
                 join == branch.getSuccessor(1)->getSingleSuccessor() &&
                 join->hasNPredecessors(2) &&
                 branch.getSuccessor(0)->getSinglePredecessor() != nullptr &&
                 branch.getSuccessor(1)->getSinglePredecessor() != nullptr
             ? join
             : nullptr;
}

}  // namespace

std::vector<MemoryAccess> writes_fed_by(const MemoryAccess& read,
                                        const llvm::LoopInfo& loops) {
  llvm::Instruction& first = read.instruction();
  if (llvm::isa<llvm::MemTransferInst>(first)) {
    return {accesses_of(first).front()};
  }
  std::vector<MemoryAccess> writes;
  llvm::MapVector<llvm::Value*, Elements> values;
  if (llvm::isa<llvm::LoadInst>(first)) {
    values[&first] = all_elements;
  }
  for (size_t next = 0; next < std::min(values.size(), max_followed_values);
       ++next) {
    const auto [value, elements] = values.begin()[next];
    for (const llvm::Use& use : value->uses()) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (llvm::isa<llvm::StoreInst, llvm::AtomicRMWInst>(user)) {
        if (const MemoryAccess write = accesses_of(*user).front();
            write.pointer != &use) {
          writes.push_back(write);
        }
      } else if (auto* branch = llvm::dyn_cast<llvm::BranchInst>(user)) {
        if (llvm::BasicBlock* join = join_of(*branch)) {
          for (llvm::PHINode& phi : join->phis()) {
            values.insert({&phi, all_elements});
          }
        }
      } else if (const Elements kept =
                     dependent_elements(use, elements, loops)) {
        values.insert({user, kept});
      }
    }
  }
  return writes;
}

}  // namespace metalloid::compiler
