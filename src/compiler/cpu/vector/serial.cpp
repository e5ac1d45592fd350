#include "compiler/cpu/vector/serial.h"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/cpu/vector/arithmetic.h"
#include "compiler/cpu/vector/calls.h"
#include "compiler/cpu/vector/collectives.h"

namespace metalloid::compiler::cpu {
namespace {

class Serial {
 public:
  Serial(LaneBuilder& builder, Forms& forms, const Arguments& arguments)
      : builder_(builder), forms_(forms), arguments_(arguments) {}

  /// Puts the lanes of each operand in memory, where a loop can index them.
  void spill_operands(Instruction& user) {
    for (Value* operand : user.operand_values()) {
      if (forms_.shape(operand).is_uniform() || memory_.contains(operand)) {
        continue;
      }
      if (is_done_in_loop(operand)) {
        spill_operands(*llvm::cast<Instruction>(operand));
      } else {
        builder_.store_lanes(forms_.lanes(operand), new_memory(operand));
      }
    }
  }

  Value* new_memory(Value* value) {
    Value* memory = builder_.scratch(memory_.size());
    return memory_[value] = memory;
  }

  Instruction* copy(Instruction& instruction, Value* lane) {
    Instruction* clone = instruction.clone();
    for (llvm::Use& operand : clone->operands()) {
      operand = value_in(operand, lane);
    }
    return builder_.Insert(clone);
  }

  /// One core runs a whole group, so its memory needs no lock.
  Value* without_lock(Instruction* access, const Instruction& original) {
    auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(access);
    auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(access);
    if ((update == nullptr && exchange == nullptr) ||
        !arguments_.is_in_threadgroup(*root_of(original.getOperand(0)))) {
      return access;
    }
    llvm::Instruction* result = builder_.Insert(new llvm::FreezeInst(access));
    if (update != nullptr) {
      llvm::lowerAtomicRMWInst(update);
    } else {
      llvm::lowerAtomicCmpXchgInst(exchange);
    }
    Value* value = result->getOperand(0);
    result->eraseFromParent();
    return value;
  }

  /// For one address and no result, the lanes' operands are combined first.
  bool write_at_once(Instruction& instruction, const Mask& mask) {
    auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
    if (update == nullptr || !update->use_empty() ||
        llvm::has_single_bit(mask.possible) ||
        !forms_.shape(update->getPointerOperand()).is_uniform()) {
      return false;
    }
    Value* total = combine_lanes(builder_, update->getOperation(),
                                 forms_.lanes(update->getValOperand()), mask);
    if (total == nullptr) {
      return false;
    }
    Instruction* one = update->clone();
    one->setOperand(0, forms_.first(update->getPointerOperand()));
    one->setOperand(1, total);
    without_lock(builder_.Insert(one), instruction);
    return true;
  }

 private:
  /// The last steps of an address are free in a scalar instruction.
  bool is_done_in_loop(const Value* value) const {
    const auto* step = llvm::dyn_cast<Instruction>(value);
    if (step == nullptr || is_insertion(step)) {
      return step != nullptr;
    }
    return llvm::isa<llvm::ZExtInst, llvm::SExtInst>(step) ||
           (llvm::isa<llvm::GetElementPtrInst>(step) &&
            forms_.shape(step->getOperand(0)).is_uniform()) ||
           ((step->getOpcode() == Instruction::Shl ||
             step->getOpcode() == Instruction::Mul) &&
            step->getType()->isIntegerTy(64) &&
            llvm::isa<llvm::Constant>(step->getOperand(1)));
  }

  Value* value_in(Value* value, Value* lane) {
    if (forms_.shape(value).is_uniform()) {
      return forms_.first(value);
    }
    if (is_done_in_loop(value)) {
      return copy(*llvm::cast<Instruction>(value), lane);
    }
    Type* type = value->getType();
    return builder_.from_element(
        builder_.load_lane(builder_.element_for(type), memory_.at(value), lane),
        type);
  }

  LaneBuilder& builder_;
  Forms& forms_;
  const Arguments& arguments_;
  llvm::DenseMap<const Value*, Value*> memory_;
};

}  // namespace

void write_serially(LaneBuilder& builder, Forms& forms, const Staging& staging,
                    const Arguments& arguments, Instruction& instruction,
                    const Mask& mask) {
  Serial serial(builder, forms, arguments);
  if (serial.write_at_once(instruction, mask)) {
    return;
  }
  serial.spill_operands(instruction);

  // A vector or a struct is wanted only for its elements.
  llvm::SmallVector<std::pair<Value*, Value*>> results;
  if (!is_scalar(instruction.getType())) {
    for (llvm::User* user : instruction.users()) {
      results.emplace_back(user, serial.new_memory(user));
    }
  } else if (!instruction.use_empty()) {
    results.emplace_back(&instruction, serial.new_memory(&instruction));
  }
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const bool sees_thread = callee_of(&instruction).starts_with("__msl_") &&
                           call->getCalledFunction()->isDeclaration();
  const auto become = [&](Value* lane) {
    if (sees_thread) {
      builder.CreateCall(
          builder.module().getOrInsertFunction(
              "__msl_become", builder.getVoidTy(), builder.getInt32Ty()),
          builder.CreateAdd(staging.first_thread(), lane));
    }
  };
  const auto do_lane = [&](Value* lane) {
    become(lane);
    Value* whole =
        serial.without_lock(serial.copy(instruction, lane), instruction);
    for (const auto& [result, memory] : results) {
      Value* value = whole;
      if (result != &instruction) {
        Instruction* element = llvm::cast<Instruction>(result)->clone();
        element->setOperand(0, whole);
        value = builder.Insert(element);
      }
      builder.store_lane(builder.to_element(value), memory, lane);
    }
  };
  if (llvm::isa<llvm::AtomicRMWInst>(instruction) &&
      arguments.is_in_threadgroup(*root_of(instruction.getOperand(0)))) {
    builder.for_each_lane_unrolled(mask, do_lane);
  } else {
    builder.for_each_lane(mask, do_lane);
  }
  become(builder.getInt32(0));
  for (const auto& [result, memory] : results) {
    forms.set_lanes(
        result,
        builder.load_lanes(builder.element_for(result->getType()), memory));
  }
}

}  // namespace metalloid::compiler::cpu
