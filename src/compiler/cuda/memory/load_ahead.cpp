// Apple's GPUs hide a load behind other groups. Here a loop with a barrier or a
// shuffle waits for each of its loads in turn, so each turn of the loop loads
// what the next one will use. Only memory that nothing writes is read early,
// and only if there will be a next turn.
//
//   loop:
//     %x = load ptr %p
//     store %x, ptr @tile
//     barrier
//
// becomes
//
//     %first = load ptr %start
//   loop:
//     %x = phi [%first], [%next]
//     store %x, ptr @tile
//     %next = load ptr %p.next, if %goes_on
//     barrier
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "compiler/cuda/launch_facts.h"
#include "compiler/cuda/memory/access_runs.h"
#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/registers.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr unsigned global_space = 1;
constexpr int max_address_depth = 40;

/// Works out a loop's values for another turn, from those of its phis.
class Turn {
 public:
  using PhiValue = std::function<llvm::Value*(llvm::PHINode&)>;

  Turn(const llvm::Loop& loop, llvm::IRBuilder<>& builder, PhiValue phi_value)
      : loop_(loop), builder_(builder), phi_value_(std::move(phi_value)) {}

  llvm::Value* value_of(llvm::Value* value) {
    if (loop_.isLoopInvariant(value)) {
      return value;
    }
    if (llvm::Value* known = values_.lookup(value)) {
      return known;
    }
    llvm::Value* result = nullptr;
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      result = phi_value_(*phi);
    } else {
      llvm::Instruction* copy = llvm::cast<llvm::Instruction>(value)->clone();
      copy->dropPoisonGeneratingFlags();
      for (llvm::Use& operand : copy->operands()) {
        operand.set(value_of(operand));
      }
      result = builder_.Insert(copy);
    }
    return values_[value] = result;
  }

 private:
  const llvm::Loop& loop_;
  llvm::IRBuilder<>& builder_;
  PhiValue phi_value_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> values_;
};

/// Which of a loop's values mere arithmetic gives, this turn and the next.
class Foresight {
 public:
  explicit Foresight(const llvm::Loop& loop) : loop_(loop) {}

  bool has(const llvm::Value* value, bool is_next_turn, int depth = 0) {
    if (loop_.isLoopInvariant(value)) {
      return true;
    }
    if (const auto found = known_.find({value, is_next_turn ? 1 : 0});
        found != known_.end()) {
      return found->second;
    }
    const auto* instruction = llvm::cast<llvm::Instruction>(value);
    bool result = false;
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      result = phi->getParent() == loop_.getHeader() &&
               (!is_next_turn ||
                has(phi->getIncomingValueForBlock(loop_.getLoopLatch()), false,
                    depth + 1));
    } else if (depth < max_address_depth && is_arithmetic(*instruction)) {
      result = llvm::all_of(instruction->operand_values(),
                            [&](const llvm::Value* operand) {
                              return has(operand, is_next_turn, depth + 1);
                            });
    }
    return known_[{value, is_next_turn ? 1 : 0}] = result;
  }

 private:
  const llvm::Loop& loop_;
  llvm::DenseMap<std::pair<const llvm::Value*, int>, bool> known_;
};

uint64_t bytes_loaded(const llvm::LoadInst& load) {
  return load.getType()->getPrimitiveSizeInBits() / 8;
}

/// As whole words. IR has no load under a predicate, and a branch would keep
/// the assembler from mixing it with the work around it.
llvm::SmallVector<llvm::Value*, 4> load_if(llvm::IRBuilder<>& builder,
                                           llvm::Value* is_wanted,
                                           llvm::Value* address,
                                           uint64_t bytes) {
  const uint64_t count = (bytes + 3) / 4;
  std::string registers;
  std::string constraints;
  for (const uint64_t index : llvm::seq(count)) {
    registers += (index == 0 ? "$" : ", $") + std::to_string(index);
    constraints += "=r,";
  }
  const std::string form =
      count == 1 ? "u" + std::to_string(8 * bytes) + " " + registers
                 : "v" + std::to_string(count) + ".u32 {" + registers + "}";
  llvm::Type* word = builder.getInt32Ty();
  llvm::Type* result =
      count == 1
          ? word
          : llvm::StructType::get(builder.getContext(),
                                  llvm::SmallVector<llvm::Type*>(count, word));
  llvm::Type* pointer = builder.getPtrTy(global_space);
  llvm::Value* loaded = builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(
                               result, {builder.getInt1Ty(), pointer}, false),
                           "@$" + std::to_string(count) + " ld.global.nc." +
                               form + ", [$" + std::to_string(count + 1) + "];",
                           constraints + "b,l", true),
      {is_wanted, builder.CreateAddrSpaceCast(address, pointer)});
  llvm::SmallVector<llvm::Value*, 4> words;
  for (const unsigned index : llvm::seq<unsigned>(count)) {
    words.push_back(count == 1 ? loaded
                               : builder.CreateExtractValue(loaded, index));
  }
  return words;
}

/// Where the registers of a load are free again, or else the next barrier.
llvm::Instruction* place_for_next(llvm::LoadInst& load) {
  llvm::Instruction* last = &load;
  llvm::SmallVector<llvm::Instruction*> holders = {&load};
  while (!holders.empty()) {
    for (llvm::User* user : holders.pop_back_val()->users()) {
      auto* reader = llvm::cast<llvm::Instruction>(user);
      if (reader->getParent() != load.getParent() ||
          llvm::isa<llvm::PHINode>(reader)) {
        continue;
      }
      last = last->comesBefore(reader) ? reader : last;
      if (llvm::isa<llvm::ExtractElementInst, llvm::BitCastInst,
                    llvm::TruncInst, llvm::InsertElementInst>(reader)) {
        holders.push_back(reader);
      }
    }
  }
  for (llvm::Instruction* each = last; each != nullptr;
       each = each->getNextNode()) {
    if (is_group_barrier(*each)) {
      return each;
    }
  }
  return last->isTerminator() ? last : last->getNextNode();
}

void advance(llvm::LoadInst& load, const llvm::Loop& loop) {
  llvm::BasicBlock* latch = loop.getLoopLatch();
  llvm::BasicBlock* before = loop.getLoopPreheader();
  const uint64_t bytes = bytes_loaded(load);
  llvm::IRBuilder<> builder(before->getTerminator());
  Turn first_turn(loop, builder, [&](llvm::PHINode& phi) {
    return phi.getIncomingValueForBlock(before);
  });
  const auto first =
      load_if(builder, builder.getTrue(),
              first_turn.value_of(load.getPointerOperand()), bytes);

  builder.SetInsertPoint(place_for_next(load));
  Turn this_turn(loop, builder, [](llvm::PHINode& phi) { return &phi; });
  Turn next_turn(loop, builder, [&](llvm::PHINode& phi) {
    return this_turn.value_of(phi.getIncomingValueForBlock(latch));
  });
  const auto* branch = llvm::cast<llvm::BranchInst>(latch->getTerminator());
  llvm::Value* goes_on = this_turn.value_of(branch->getCondition());
  if (branch->getSuccessor(0) != loop.getHeader()) {
    goes_on = builder.CreateNot(goes_on);
  }
  const auto next = load_if(
      builder, goes_on, next_turn.value_of(load.getPointerOperand()), bytes);

  builder.SetInsertPoint(&load);
  llvm::Value* words = llvm::PoisonValue::get(
      llvm::FixedVectorType::get(builder.getInt32Ty(), first.size()));
  for (const size_t index : llvm::seq(first.size())) {
    auto* word = llvm::PHINode::Create(builder.getInt32Ty(), 2, "ahead",
                                       loop.getHeader()->begin());
    word->addIncoming(first[index], before);
    word->addIncoming(next[index], latch);
    words = bytes <= 4 ? builder.CreateTrunc(word, builder.getIntNTy(8 * bytes))
                       : builder.CreateInsertElement(words, word, index);
  }
  load.replaceAllUsesWith(builder.CreateBitCast(words, load.getType()));
  load.eraseFromParent();
}

bool is_one_instruction(const llvm::LoadInst& load) {
  const uint64_t bytes = bytes_loaded(load);
  return load.isSimple() && load.hasMetadata(proved_alignment) &&
         llvm::isPowerOf2_64(bytes) && bytes <= 16 &&
         load.getType()->getScalarSizeInBits() % 8 == 0 &&
         load.getAlign() >= bytes;
}

/// How many registers its early loads may take.
uint64_t room_in(const llvm::Loop& loop) {
  bool has_barrier = false;
  bool is_convergent = false;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    for (const llvm::Instruction& each : *block) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
      has_barrier |= is_group_barrier(each);
      is_convergent |= call != nullptr && call->isConvergent();
    }
  }
  const uint64_t limit = register_limit(*loop.getHeader()->getParent());
  const uint64_t spare = limit - std::min(limit, registers_carried(loop) + 32);
  // The assembler unrolls other loops, and overlaps their loads itself.
  return std::min<uint64_t>(spare, has_barrier ? 64 : is_convergent ? 16 : 0);
}

void load_ahead_in(const llvm::Loop& loop,
                   const llvm::DominatorTree& dominators) {
  llvm::BasicBlock* latch = loop.getLoopLatch();
  if (!loop.isLoopSimplifyForm() || loop.getExitingBlock() != latch ||
      !llvm::isa<llvm::BranchInst>(latch->getTerminator())) {
    return;
  }
  Foresight foresight(loop);
  if (!foresight.has(latch->getTerminator()->getOperand(0), false)) {
    return;
  }
  llvm::SmallVector<llvm::LoadInst*> loads;
  uint64_t words = 0;
  for (llvm::BasicBlock* block : loop.blocks()) {
    if (!dominators.dominates(block, latch)) {
      continue;
    }
    for (llvm::Instruction& each : *block) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&each);
      if (load != nullptr && is_one_instruction(*load) &&
          is_in_unchanging_buffer(load->getPointerOperand()) &&
          foresight.has(load->getPointerOperand(), true)) {
        loads.push_back(load);
        words += words_in(load->getType());
      }
    }
  }
  // A turn that waits for one load gains little from having the others early.
  if (words <= room_in(loop)) {
    for (llvm::LoadInst* load : loads) {
      advance(*load, loop);
    }
  }
}

const NamedPass load_ahead_pass("load-ahead", load_ahead);

}  // namespace

void load_ahead(llvm::Module& module) {
  llvm::DominatorTree dominators(entry_point_of(module));
  llvm::LoopInfo loops(dominators);
  for (llvm::Loop* loop : loops) {
    llvm::simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr,
                       false);
  }
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    load_ahead_in(*loop, dominators);
  }
}

}  // namespace metalloid::compiler::cuda
