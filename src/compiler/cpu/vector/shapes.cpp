#include "compiler/cpu/vector/shapes.h"

#include <llvm/IR/Constants.h>

#include <numeric>

#include "compiler/cpu/vector/arithmetic.h"
#include "compiler/cpu/vector/calls.h"
#include "compiler/passes/operations.h"

namespace metalloid::compiler::cpu {
namespace {

// A counter would lose one known bit a round, so it keeps only low ones, and
// none once it has had a few rounds to settle.
constexpr unsigned counter_bits = 16;
constexpr unsigned patient_rounds = 6;

void meet(Shape& shape, const Shape& other) {
  if (other.kind == Shape::Kind::unknown) {
    return;
  }
  if (shape.kind == Shape::Kind::unknown) {
    shape = other;
    shape.check = Shape::Check::none;
  } else if (shape.has_pattern_of(other)) {
    shape.is_assumed |= other.is_assumed;
    shape.known = shape.known.intersectWith(other.known);
  } else {
    shape = Shape::varying();
  }
}

}  // namespace

Shapes::Shapes(llvm::Function& function, unsigned width)
    : width_(width), schedule_(function) {
  schedule_.plan(divergent_);
  // A header sees what a new plan does to its loop's body only a round later.
  for (int rounds_left = 1; rounds_left > 0; ++rounds_) {
    const size_t branches = divergent_.size();
    rounds_left = update() ? 1 : rounds_left - 1;
    if (divergent_.size() != branches) {
      schedule_.plan(divergent_);
      rounds_left = 2;
    }
  }
}

const Shape& Shapes::of(const llvm::Value* value) const {
  const auto [entry, is_new] = shapes_.try_emplace(value);
  if (is_new && !llvm::isa<llvm::Instruction>(value)) {
    entry->second = Shape::uniform(value->getType());
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value);
        number != nullptr && number->getType()->isIntegerTy()) {
      entry->second.known = llvm::KnownBits::makeConstant(number->getValue());
    }
  }
  return entry->second;
}

/// Only the phis of headers remember earlier rounds, so only they need settle.
bool Shapes::update() {
  bool has_changed = false;
  for (const Schedule::Step& step : schedule_.steps()) {
    if (step.block == nullptr) {
      continue;
    }
    for (const llvm::Instruction& instruction : *step.block) {
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction);
      if (phi != nullptr && schedule_.is_header(step.block)) {
        has_changed |= widen(*phi, merge(*phi, step));
      } else if (!instruction.getType()->isVoidTy()) {
        Shape shape =
            phi != nullptr ? merge(*phi, step) : shape_of(instruction);
        shapes_[&instruction] = std::move(shape);
      }
    }
    const auto* branch =
        llvm::dyn_cast<llvm::BranchInst>(step.block->getTerminator());
    if (branch != nullptr && branch->isConditional() &&
        !of(branch->getCondition()).is_uniform()) {
      divergent_.insert(step.block);
    }
  }
  return has_changed;
}

Shape Shapes::merge(const llvm::PHINode& phi,
                    const Schedule::Step& step) const {
  if (step.blends) {
    return Shape::varying();
  }
  Shape shape;
  for (const llvm::Value* incoming : phi.incoming_values()) {
    if (!llvm::isa<llvm::UndefValue>(incoming)) {
      meet(shape, of(incoming));
    }
  }
  return shape.kind == Shape::Kind::unknown ? Shape::uniform(phi.getType())
                                            : shape;
}

bool Shapes::widen(const llvm::PHINode& phi, Shape shape) {
  Shape& old = shapes_[&phi];
  meet(shape, old);
  llvm::KnownBits& known = shape.known;
  unsigned low = std::min({(known.Zero | known.One).countr_one(), counter_bits,
                           known.getBitWidth() - 1});
  const bool was_patterned = old.is_patterned() && shape.is_patterned();
  if (was_patterned && rounds_ > patient_rounds &&
      low != (old.known.Zero | old.known.One).countr_one()) {
    low = 0;
  }
  known.Zero = known.Zero.getLoBits(low);
  known.One = known.One.getLoBits(low);
  const bool has_changed =
      shape.kind != old.kind ||
      (was_patterned &&
       (shape.is_assumed != old.is_assumed || known != old.known));
  old = std::move(shape);
  return has_changed;
}

Shape Shapes::shape_of_call(const llvm::CallInst& call) const {
  const llvm::StringRef name = callee_of(&call);
  const auto uniform_if = [&](bool is_uniform) {
    return is_uniform ? Shape::uniform(call.getType()) : Shape::varying();
  };
  if (name == lane_operation::lane) {
    Shape shape = Shape::uniform(call.getType());
    shape.known.setAllZero();
    shape.offsets.resize(width_);
    std::iota(shape.offsets.begin(), shape.offsets.end(), 0);
    return shape;
  }
  if (name == lane_operation::guard) {
    return of(call.getArgOperand(0));
  }
  if (name == operation::ballot || name == lane_operation::factor) {
    return uniform_if(true);
  }
  if (name == lane_operation::shuffle) {
    return uniform_if(of(call.getArgOperand(2)).is_uniform());
  }
  if (is_reduction(name)) {
    return uniform_if(
        llvm::cast<llvm::ConstantInt>(call.getArgOperand(2))->equalsInt(32));
  }
  if (call.isIndirectCall() || call.isInlineAsm() || !call.onlyReadsMemory()) {
    return Shape::varying();
  }
  Shape shape = derived(call);
  if (call.getIntrinsicID() != llvm::Intrinsic::not_intrinsic &&
      call.doesNotAccessMemory()) {
    return shape;
  }
  return uniform_if(shape.is_uniform());
}

Shape Shapes::shape_of(const llvm::Instruction& instruction) const {
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
    return shape_of_call(*call);
  }
  if (llvm::isa<llvm::AllocaInst>(instruction) &&
      !instruction.hasMetadata(widened_metadata)) {
    return Shape::varying();
  }
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return of(load->getPointerOperand()).is_uniform()
               ? Shape::uniform(load->getType())
               : Shape::varying();
  }
  return instruction.mayReadOrWriteMemory() ? Shape::varying()
                                            : derived(instruction);
}

Shape Shapes::derived(const llvm::Instruction& instruction) const {
  llvm::SmallVector<const Shape*, 4> operands;
  for (const llvm::Value* input : inputs_of(instruction)) {
    operands.push_back(&of(input));
  }
  Shape shape = derive_shape(instruction, operands, width_);
  return shape.is_assumed && !is_lanewise(instruction) ? Shape::varying()
                                                       : shape;
}

}  // namespace metalloid::compiler::cpu
