// The lanes that a collective names are those that the vectoriser runs it for,
// so the votes that work them out can go. The exception is code that leaves a
// loop, as before a `break`: a vector runs it once for the lanes of all turns.
// There the votes become ballots, and a loop takes one turn's lanes at a time.
//
//   %m = call i32 @__msl_agree(i32 %lanes, i32 %c)
//   call i32 @__msl_shuffle_xor(i32 %m, i32 %x, i32 1)
//   =>
//   call i32 @__msl_shuffle(i32 -1, i32 %x, i32 (%lane ^ 1))
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/fold_uniform_votes.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Value;

Value* call_collective(llvm::IRBuilder<>& builder, llvm::StringRef name,
                       llvm::SmallVector<Value*> arguments) {
  arguments.insert(arguments.begin(), builder.getInt32(-1));
  const llvm::SmallVector<llvm::Type*> types(arguments.size(),
                                             builder.getInt32Ty());
  return builder.CreateCall(
      declare_operation(*builder.GetInsertBlock()->getModule(), name,
                        builder.getInt32Ty(), types),
      arguments);
}

/// Whether a mask has been carried out of a loop on its way to this user.
bool comes_from_turns(llvm::CallInst& user, const llvm::LoopInfo& loops) {
  llvm::SetVector<llvm::Instruction*> users;
  users.insert(&user);
  for (size_t next = 0; next < users.size(); ++next) {
    const bool is_phi = llvm::isa<llvm::PHINode>(users[next]);
    for (Value* mask : users[next]->operand_values()) {
      if (llvm::isa<llvm::PHINode>(mask) ||
          callee_of(mask) == operation::agree) {
        auto* source = llvm::cast<llvm::Instruction>(mask);
        const llvm::Loop* loop = loops.getLoopFor(source->getParent());
        if (loop != nullptr && !loop->contains(users[next])) {
          return true;
        }
        users.insert(source);
      }
      if (!is_phi) {
        break;
      }
    }
  }
  return false;
}

/// The test is made twice, or LLVM would take the call out of the loop again.
void take_turns(llvm::CallInst& call) {
  Value* mask = call.getArgOperand(0);
  llvm::BasicBlock* test = call.getParent()->splitBasicBlock(&call, "turn");
  llvm::BasicBlock* body = test->splitBasicBlock(&call);
  llvm::BasicBlock* latch = body->splitBasicBlock(call.getNextNode());
  llvm::BasicBlock* after = latch->splitBasicBlock(latch->begin());
  llvm::IRBuilder<> builder(call.getContext());
  const auto branch = [&](llvm::BasicBlock* from, llvm::BasicBlock* if_first,
                          llvm::BasicBlock* otherwise) {
    from->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(from);
    Value* first = builder.CreateIntrinsic(
        builder.getInt32Ty(), llvm::Intrinsic::cttz,
        {call_collective(builder, operation::ballot, {builder.getInt32(1)}),
         builder.getTrue()});
    builder.CreateCondBr(
        builder.CreateICmpEQ(
            mask,
            call_collective(builder, lane_operation::shuffle, {mask, first})),
        if_first, otherwise);
  };
  branch(test, body, latch);
  branch(latch, after, test);
  if (!call.use_empty()) {
    llvm::PHINode* result =
        llvm::PHINode::Create(call.getType(), 2, "", latch->begin());
    call.replaceAllUsesWith(result);
    result->addIncoming(&call, body);
    result->addIncoming(llvm::Constant::getNullValue(call.getType()), test);
  }
}

void lower_vote(llvm::CallInst& vote) {
  llvm::IRBuilder<> builder(&vote);
  Value* choice = vote.getArgOperand(1);
  Value* ayes = call_collective(builder, operation::ballot, {choice});
  replace_and_erase(
      vote,
      builder.CreateAnd(vote.getArgOperand(0),
                        builder.CreateSelect(builder.CreateIsNull(choice),
                                             builder.CreateNot(ayes), ayes)));
}

void name_source(llvm::CallInst& call, llvm::StringRef name) {
  llvm::IRBuilder<> builder(&call);
  Value* lane = call_pure(builder, operation::lane, builder.getInt32Ty(), {});
  Value* operand = call.getArgOperand(2);
  Value* source = builder.CreateXor(lane, operand);
  if (!name.ends_with("xor")) {
    Value* width = call.getArgOperand(3);
    Value* place =
        builder.CreateAnd(lane, builder.CreateSub(width, builder.getInt32(1)));
    source = name.ends_with("up")
                 ? builder.CreateSelect(builder.CreateICmpUGE(place, operand),
                                        builder.CreateSub(lane, operand), lane)
                 : builder.CreateSelect(
                       builder.CreateICmpULT(builder.CreateAdd(place, operand),
                                             width),
                       builder.CreateAdd(lane, operand), lane);
  }
  replace_and_erase(call, call_collective(builder, lane_operation::shuffle,
                                          {call.getArgOperand(1), source}));
}

/// Lanes in step run a branch's arms in order, by meeting for a vote between
/// them. Without it, LLVM would lead the first arm's lanes straight on.
void keep_arms_in_order(llvm::Module& module) {
  if (calls_of(module, operation::simd_barrier).empty()) {
    return;
  }
  for (llvm::CallInst* vote : calls_of(module, operation::agree)) {
    if (vote->getParent()->hasNPredecessorsOrMore(2)) {
      llvm::IRBuilder<> builder(vote);
      order_memory(builder);
    }
  }
}

const NamedPass drop_lane_masks_pass("drop-lane-masks", drop_lane_masks);

}  // namespace

void drop_lane_masks(llvm::Module& module) {
  const llvm::DominatorTree dominators(kernel_of(module));
  const llvm::LoopInfo loops(dominators);
  keep_arms_in_order(module);
  std::vector<llvm::CallInst*> collectives;
  std::vector<llvm::CallInst*> in_turns;
  for (llvm::Instruction* instruction : instructions_of(module)) {
    const llvm::StringRef name = callee_of(instruction);
    if (name == operation::rejoin) {
      instruction->eraseFromParent();
    } else if (is_simd_operation(name) || name == operation::barrier) {
      auto* call = llvm::cast<llvm::CallInst>(instruction);
      collectives.push_back(call);
      if (!name.ends_with("barrier") && comes_from_turns(*call, loops)) {
        in_turns.push_back(call);
      }
    }
  }
  llvm::for_each(llvm::make_pointee_range(in_turns), take_turns);
  for (llvm::CallInst* call : collectives) {
    call->setArgOperand(
        0, llvm::Constant::getAllOnesValue(call->getArgOperand(0)->getType()));
    if (callee_of(call).starts_with("__msl_shuffle_")) {
      name_source(*call, callee_of(call));
    }
  }
  remove_unused_votes(kernel_of(module));
  for (llvm::CallInst* vote : calls_of(module, operation::agree)) {
    lower_vote(*vote);
  }
}

}  // namespace metalloid::compiler::cpu
