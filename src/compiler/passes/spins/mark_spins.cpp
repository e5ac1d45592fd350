#include "compiler/passes/spins/mark_spins.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/spins/loop_slice.h"
#include "compiler/passes/spins/retry_loops.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

const NamedPass mark_spins_pass("mark-spins", mark_spins);

bool is_private(const llvm::Value* address) {
  return llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address, 0));
}

bool is_store(llvm::Instruction& instruction) {
  return address_of_access(instruction) != nullptr &&
         !llvm::isa<llvm::LoadInst>(instruction);
}

/// Tells the reads by which a loop waits from those by which it works.
class Polls {
 public:
  Polls(const llvm::Loop& loop, llvm::ArrayRef<llvm::Instruction*> deciding,
        llvm::ArrayRef<llvm::Instruction*> stores)
      : loop_(loop), deciding_(deciding), stores_(stores) {}

  llvm::SmallVector<llvm::Instruction*> find() const {
    return llvm::filter_to_vector(deciding_, [&](llvm::Instruction* read) {
      const llvm::Value* address = address_of_access(*read);
      return address != nullptr && !read->getType()->isVoidTy() &&
             !is_private(address) &&
             (read->isAtomic() || read->isVolatile() || is_plain_poll(*read)) &&
             !draws_ticket(*read) && !moves_on(*read);
    });
  }

 private:
  /// Of memory that the kernel writes and the loop does not, after a fence or
  /// in a loop that has no state of its own by which to end.
  bool is_plain_poll(llvm::Instruction& read) const {
    const auto has_state = [&](llvm::Instruction* each) {
      return is_store(*each) ? is_private(address_of_access(*each))
                             : llvm::isa<llvm::PHINode>(each) &&
                                   each->getParent() == loop_.getHeader();
    };
    const auto is_inside = [&](const llvm::Instruction* each) {
      return loop_.contains(each);
    };
    if (llvm::any_of(deciding_, has_state) &&
        llvm::none_of(calls_of(*read.getModule(), "__msl_fence"), is_inside)) {
      return false;
    }
    const auto writers = writers_of(read);
    return !writers.empty() && llvm::none_of(writers, is_inside);
  }

  /// As in `while ((job = fetch_add(next, 1)) < count)`.
  bool draws_ticket(llvm::Instruction& read) const {
    const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&read);
    const auto* step =
        update != nullptr
            ? llvm::dyn_cast<llvm::ConstantInt>(update->getValOperand())
            : nullptr;
    if (step == nullptr || step->isZero() ||
        (update->getOperation() != llvm::AtomicRMWInst::Add &&
         update->getOperation() != llvm::AtomicRMWInst::Sub)) {
      return false;
    }
    const auto tests_equality = [](const llvm::User* user) {
      const auto* test = llvm::dyn_cast<llvm::CmpInst>(user);
      return test != nullptr && test->isEquality();
    };
    return llvm::none_of(update->users(), tests_equality) &&
           llvm::all_of(writers_of(read), [&](const llvm::Instruction* each) {
             return each == update || !loop_.contains(each);
           });
  }

  /// Each turn reads another element, as a search or a table's probe does.
  bool moves_on(llvm::Instruction& read) const {
    const bool may_wrap = llvm::isa<llvm::AtomicCmpXchgInst>(read);
    const llvm::Value* place = address_of_access(read);
    while (const llvm::Value* inner = sole_variable_of(place, may_wrap)) {
      place = inner;
    }
    const auto* counter = llvm::dyn_cast<llvm::PHINode>(place);
    const llvm::BasicBlock* latch = loop_.getLoopLatch();
    if (counter == nullptr || counter->getParent() != loop_.getHeader() ||
        latch == nullptr) {
      return false;
    }
    place = counter->getIncomingValueForBlock(latch);
    const bool changes = place != counter;
    while (const llvm::Value* inner = sole_variable_of(place, may_wrap)) {
      place = inner;
    }
    return changes && place == counter;
  }

  /// The one operand that varies in the loop, if the value varies with it.
  const llvm::Value* sole_variable_of(const llvm::Value* value,
                                      bool may_wrap) const {
    using Instruction = llvm::Instruction;
    const auto* step = llvm::dyn_cast<Instruction>(value);
    if (step == nullptr || !loop_.contains(step)) {
      return nullptr;
    }
    const unsigned opcode = step->getOpcode();
    const bool wraps = llvm::is_contained(
        {Instruction::And, Instruction::URem, Instruction::SRem}, opcode);
    if (!step->isCast() && !(wraps && may_wrap) &&
        !llvm::is_contained<unsigned>(
            {Instruction::GetElementPtr, Instruction::Add, Instruction::Sub,
             Instruction::Mul, Instruction::Shl},
            opcode)) {
      return nullptr;
    }
    const llvm::Value* variable = nullptr;
    for (const llvm::Value* operand : step->operands()) {
      if (varies(operand, 0) && std::exchange(variable, operand) != nullptr) {
        return nullptr;
      }
    }
    return variable;
  }

  bool varies(const llvm::Value* value, int depth) const {
    const auto* step = llvm::dyn_cast<llvm::Instruction>(value);
    if (step == nullptr || !loop_.contains(step)) {
      return false;
    }
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(step);
    const auto* buffer =
        load == nullptr ? nullptr
                        : llvm::dyn_cast<llvm::Argument>(
                              llvm::getUnderlyingObject(load->getOperand(0)));
    const bool is_pure = !step->mayReadOrWriteMemory() ||
                         (buffer != nullptr && buffer->onlyReadsMemory());
    return depth > 6 || !is_pure || llvm::isa<llvm::PHINode>(step) ||
           llvm::any_of(step->operands(), [&](const llvm::Value* operand) {
             return varies(operand, depth + 1);
           });
  }

  llvm::SmallVector<llvm::Instruction*> writers_of(
      llvm::Instruction& read) const {
    return llvm::filter_to_vector(stores_, [&](llvm::Instruction* store) {
      return may_share_object(address_of_access(*store),
                              address_of_access(read));
    });
  }

  const llvm::Loop& loop_;
  llvm::ArrayRef<llvm::Instruction*> deciding_;
  llvm::ArrayRef<llvm::Instruction*> stores_;
};

/// Folds the bits of a value of any type into a hash.
llvm::Value* mix(llvm::IRBuilder<>& builder, llvm::Value* hash,
                 llvm::Value* value) {
  llvm::Type* type = value->getType();
  if (type->isAggregateType()) {
    const uint64_t count = type->isStructTy() ? type->getStructNumElements()
                                              : type->getArrayNumElements();
    for (unsigned index = 0; index < count; ++index) {
      hash = mix(builder, hash, builder.CreateExtractValue(value, index));
    }
    return hash;
  }
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    for (unsigned index = 0; index < vector->getNumElements(); ++index) {
      hash = mix(builder, hash, builder.CreateExtractElement(value, index));
    }
    return hash;
  }
  llvm::Value* bits = builder.CreateBitOrPointerCast(
      builder.CreateFreeze(value),
      builder.getIntNTy(type->isPointerTy() ? 64
                                            : type->getScalarSizeInBits()));
  return builder.CreateAdd(
      builder.CreateMul(hash, builder.getInt64(0x9e3779b97f4a7c15)),
      builder.CreateZExtOrTrunc(bits, builder.getInt64Ty()));
}

struct Spin {
  llvm::Loop* loop;

  /// All that a turn takes from memory or from the turn before, and that tells
  /// on its exits or its stores.
  llvm::SmallVector<llvm::Instruction*> inputs;
};

llvm::SmallVector<llvm::Instruction*> inputs_of(const LoopSlice& slice,
                                                const llvm::Loop& loop) {
  return llvm::filter_to_vector(
      slice.instructions(), [&](const llvm::Instruction* each) {
        return llvm::isa<llvm::PHINode>(each)
                   ? each->getParent() == loop.getHeader()
                   : each->mayReadFromMemory() && !each->use_empty();
      });
}

void mark(const Spin& spin, llvm::DominatorTree& dominators,
          llvm::LoopInfo& loops) {
  llvm::BasicBlock* header = spin.loop->getHeader();
  llvm::IRBuilder<> builder(&header->getParent()->getEntryBlock().front());
  llvm::Type* word = builder.getInt64Ty();
  llvm::AllocaInst* hash = builder.CreateAlloca(word);
  for (llvm::Instruction* input : spin.inputs) {
    builder.SetInsertPoint(*input->getInsertionPointAfterDef());
    builder.CreateStore(mix(builder, builder.CreateLoad(word, hash), input),
                        hash);
  }
  builder.SetInsertPoint(header->getFirstInsertionPt());
  builder.CreateStore(builder.getInt64(1), hash);

  llvm::SmallVector<llvm::BasicBlock*> latches;
  spin.loop->getLoopLatches(latches);
  llvm::DomTreeUpdater updater(dominators,
                               llvm::DomTreeUpdater::UpdateStrategy::Eager);
  llvm::BasicBlock* latch =
      llvm::SplitBlockPredecessors(header, latches, ".spin", &updater, &loops);
  latch->moveAfter(latches.back());
  builder.SetInsertPoint(header->begin());
  llvm::PHINode* last = builder.CreatePHI(word, 2, "last");
  llvm::PHINode* since = builder.CreatePHI(word, 2, "since");
  builder.SetInsertPoint(latch->getTerminator());
  llvm::Value* zero = builder.getInt64(0);
  llvm::Value* seen = builder.CreateLoad(word, hash);
  llvm::Value* waited = builder.CreateCall(
      declare_operation(*header->getModule(), operation::spin, word, {word}),
      {builder.CreateSelect(builder.CreateICmpEQ(seen, last), since, zero)});
  for (llvm::BasicBlock* from : llvm::predecessors(header)) {
    last->addIncoming(from == latch ? seen : zero, from);
    since->addIncoming(from == latch ? waited : zero, from);
  }
  llvm::PromoteMemToReg({hash}, dominators);
}

}  // namespace

void mark_spins(llvm::Module& module) {
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  llvm::SmallVector<llvm::Instruction*> stores;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (is_store(instruction) && !is_private(address_of_access(instruction))) {
      stores.push_back(&instruction);
    }
  }
  llvm::DominatorTree dominators(kernel);
  llvm::LoopInfo loops(dominators);
  std::vector<Spin> spins;
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    LoopSlice slice(*loop, dominators);
    slice.add_exits();
    const auto polls = Polls(*loop, slice.instructions(), stores).find();
    if (!polls.empty() && !is_retry_loop(*loop, loops)) {
      // A plain one might be made only once, or be served from a stale cache.
      for (llvm::Instruction* poll : polls) {
        if (auto* load = llvm::dyn_cast<llvm::LoadInst>(poll)) {
          load->setVolatile(!load->isAtomic());
        }
      }
      slice.add_shared_stores();
      spins.push_back({loop, inputs_of(slice, *loop)});
    }
  }
  for (const Spin& spin : spins) {
    mark(spin, dominators, loops);
  }
}

}  // namespace metalloid::compiler
