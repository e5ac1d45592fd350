#include "compiler/cpu/vector/prefetches.h"

#include <set>

#include "compiler/cpu/vector/calls.h"

namespace metalloid::compiler::cpu {
namespace {

constexpr int64_t line_bytes = 64;
constexpr size_t max_lines = 32;
constexpr int64_t turns_ahead = 2;
constexpr int max_visits = 64;

/// How much values grow in one turn of a loop, if nothing wraps.
class Growth {
 public:
  Growth(LaneBuilder& builder, Forms& forms, const llvm::Loop& loop)
      : builder_(builder), forms_(forms), loop_(loop) {}

  /// Null if it is not known.
  Value* of(Value* value) {
    auto* step = llvm::dyn_cast<Instruction>(value);
    if (step == nullptr || !loop_.contains(step)) {
      return builder_.getInt64(0);
    }
    if (++visits_ > max_visits) {
      return nullptr;
    }
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(step)) {
      return of_phi(*phi);
    }
    if (llvm::isa<llvm::CastInst, llvm::FreezeInst>(step) ||
        callee_of(step) == lane_operation::guard) {
      return of(step->getOperand(0));
    }
    if (!llvm::isa<llvm::BinaryOperator, llvm::GetElementPtrInst>(step)) {
      return llvm::isa<llvm::LoadInst>(step) ? if_still(of(step->getOperand(0)))
                                             : nullptr;
    }
    Value* a = of(step->getOperand(0));
    Value* b = of(step->getOperand(1));
    if (a == nullptr || b == nullptr) {
      return nullptr;
    }
    switch (step->getOpcode()) {
      case Instruction::Add:
      case Instruction::GetElementPtr:
        return builder_.CreateAdd(a, b);
      case Instruction::Sub:
        return builder_.CreateSub(a, b);
      case Instruction::Mul:
        return if_still(a) != nullptr
                   ? scaled(Instruction::Mul, b, step->getOperand(0))
               : if_still(b) != nullptr
                   ? scaled(Instruction::Mul, a, step->getOperand(1))
                   : nullptr;
      case Instruction::Shl:
        return if_still(b) != nullptr &&
                       llvm::isa<llvm::Constant>(step->getOperand(1))
                   ? scaled(Instruction::Shl, a, step->getOperand(1))
                   : nullptr;
      default:
        return if_still(a) != nullptr ? if_still(b) : nullptr;
    }
  }

 private:
  Value* if_still(Value* growth) const {
    return growth == builder_.getInt64(0) ? growth : nullptr;
  }

  Value* wide(Value* value) {
    return forms_.shape(value).is_patterned()
               ? builder_.CreateSExtOrTrunc(forms_.first(value),
                                            builder_.getInt64Ty())
               : nullptr;
  }

  Value* scaled(Instruction::BinaryOps opcode, Value* growth, Value* factor) {
    Value* by = wide(factor);
    return by != nullptr ? builder_.CreateBinOp(opcode, growth, by) : nullptr;
  }

  /// An inner loop's counter starts anew in each turn.
  Value* of_phi(llvm::PHINode& phi) {
    if (phi.getParent() != loop_.getHeader()) {
      for (const llvm::Loop* inner : loop_.getLoopsInPreorder()) {
        if (inner->getHeader() == phi.getParent()) {
          return of(phi.getIncomingValueForBlock(inner->getLoopPreheader()));
        }
      }
      return nullptr;
    }
    auto* next = llvm::dyn_cast<llvm::BinaryOperator>(
        phi.getIncomingValueForBlock(loop_.getLoopLatch()));
    if (next == nullptr || next->getOpcode() != Instruction::Add ||
        !llvm::is_contained(next->operand_values(), &phi)) {
      return nullptr;
    }
    Value* step = next->getOperand(next->getOperand(0) == &phi ? 1 : 0);
    return loop_.isLoopInvariant(step) ? wide(step) : nullptr;
  }

  LaneBuilder& builder_;
  Forms& forms_;
  const llvm::Loop& loop_;
  int visits_ = 0;
};

/// One that counts up to a constant is over too soon.
bool is_brief(const llvm::Loop& loop) {
  const llvm::BasicBlock* exiting = loop.getExitingBlock();
  const auto* branch =
      exiting != nullptr
          ? llvm::dyn_cast<llvm::BranchInst>(exiting->getTerminator())
          : nullptr;
  const auto* test =
      branch != nullptr ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition())
                        : nullptr;
  const auto* bound =
      test != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(test->getOperand(1))
                      : nullptr;
  return bound != nullptr && !bound->isZero() && bound->getValue().ule(32);
}

}  // namespace

void prefetch(LaneBuilder& builder, Forms& forms, const Schedule& schedule,
              const Run& run, const Image& image) {
  const llvm::Loop* loop =
      schedule.loop_of(run.fields.front().access->getParent());
  while (loop != nullptr && is_brief(*loop)) {
    loop = loop->getParentLoop();
  }
  std::set<std::pair<int64_t, int64_t>> lines;
  for (const Spot& spot : image.spots) {
    for (int64_t at = 0; at < run.bytes.size(); at += line_bytes) {
      lines.emplace(spot.row, (spot.offset + at) & -line_bytes);
    }
  }
  Value* growth = loop != nullptr && lines.size() <= max_lines
                      ? Growth(builder, forms, *loop).of(run.address)
                      : nullptr;
  if (growth == nullptr) {
    return;
  }
  // One row that is read from end to end is foreseen, as is a line read again.
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(growth);
      known != nullptr && known->getValue().abs().ult(line_bytes / 2)) {
    return;
  }
  Value* ahead = builder.CreatePtrAdd(
      image.base, builder.CreateMul(growth, builder.getInt64(turns_ahead)));
  for (const auto& [row, offset] : lines) {
    Value* address = builder.offset(
        builder.CreatePtrAdd(
            ahead, builder.CreateMul(image.pitch, builder.getInt64(row))),
        offset + run.bytes.low);
    builder.CreateIntrinsic(builder.getVoidTy(), llvm::Intrinsic::prefetch,
                            {address, builder.getInt32(0), builder.getInt32(3),
                             builder.getInt32(1)});
  }
}

}  // namespace metalloid::compiler::cpu
