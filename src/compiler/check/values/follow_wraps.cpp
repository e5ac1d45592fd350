// Follows the integers that addresses are made of. Beside each goes a handle,
// which is 0 unless it has wrapped. The host then works out what it would have
// been, and hears of any access whose address still differs from that.
//
//   %start = mul i32 %row, %stride, !check.wraps
//   %p = getelementptr float, ptr %x, i32 %start
//   load float, ptr %p
//   =>
//   %handle = call i32 @__check_derive('*', %row, 0, %stride, 0, %site)
//   call void @__check_report(%handle != 0, wrapped_address, %handle, %p, ...)
//   load float, ptr %p

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

using llvm::Instruction;
using llvm::Value;

bool is_followed(const llvm::Type* type) {
  return type->isPointerTy() || type->isIntOrIntVectorTy(16) ||
         type->isIntOrIntVectorTy(32) || type->isIntOrIntVectorTy(64);
}

/// 0 if the host cannot follow it. A remainder is how a hash becomes an index.
char sign_of(const Instruction& operation) {
  constexpr std::array<std::pair<unsigned, char>, 11> signs = {
      {{Instruction::Add, '+'},
       {Instruction::Sub, '-'},
       {Instruction::Mul, '*'},
       {Instruction::UDiv, '/'},
       {Instruction::SDiv, 'D'},
       {Instruction::Shl, '<'},
       {Instruction::LShr, '>'},
       {Instruction::AShr, 'S'},
       {Instruction::And, '&'},
       {Instruction::Or, '|'},
       {Instruction::Trunc, 't'}}};
  const auto* found = std::ranges::find(signs, operation.getOpcode(),
                                        &std::pair<unsigned, char>::first);
  return found != signs.end() ? found->second : '\0';
}

/// Its result is the number of its first operand.
bool is_copy(const Instruction& instruction) {
  return llvm::isa<llvm::ZExtInst, llvm::SExtInst, llvm::FreezeInst,
                   llvm::AddrSpaceCastInst>(instruction) ||
         is_call_of(instruction, part_mark);
}

bool passes_wraps(const Instruction& instruction) {
  return is_followed(instruction.getType()) &&
         (sign_of(instruction) != 0 || is_copy(instruction) ||
          llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::GetElementPtrInst,
                    llvm::ExtractElementInst, llvm::InsertElementInst,
                    llvm::ShuffleVectorInst>(instruction));
}

/// Whether the kernel may have stored what it loads.
bool may_find_wrap(const Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load == nullptr || load->isAtomic() || !is_followed(load->getType())) {
    return false;
  }
  const Value* object = llvm::getUnderlyingObject(load->getPointerOperand(), 0);
  const auto* parameter = llvm::dyn_cast<llvm::Argument>(object);
  return parameter != nullptr ? !parameter->onlyReadsMemory()
                              : !llvm::isa<llvm::GlobalVariable>(object);
}

bool has_upper_part_taken(const Value* word, unsigned bits) {
  return llvm::any_of(word->users(), [&](const llvm::User* user) {
    const auto* count =
        llvm::isa<llvm::LShrOperator, llvm::AShrOperator>(user)
            ? llvm::dyn_cast<llvm::ConstantInt>(user->getOperand(1))
            : nullptr;
    return count != nullptr && count->uge(bits);
  });
}

/// A cut that takes one field out of a word.
bool unpacks(const Instruction& cut) {
  const unsigned bits = cut.getType()->getScalarSizeInBits();
  const auto* word = llvm::dyn_cast<Instruction>(cut.getOperand(0));
  if (const auto* load = llvm::dyn_cast_or_null<llvm::LoadInst>(word);
      load != nullptr && !llvm::isa<llvm::Constant>(load->getOperand(0))) {
    return llvm::any_of(load->getPointerOperand()->users(),
                        [&](const llvm::User* twin) {
                          return has_upper_part_taken(twin, bits);
                        });
  }
  return word == nullptr || word->isBitwiseLogicOp() || word->isShift() ||
         llvm::isa<llvm::BitCastInst>(word) || has_upper_part_taken(word, bits);
}

__rt::Step step_of(const Instruction& operation) {
  __rt::Step step = {};
  step.sign = static_cast<uint8_t>(sign_of(operation));
  step.operand_bits = operation.getOperand(0)->getType()->getScalarSizeInBits();
  step.result_bits = operation.getType()->getScalarSizeInBits();
  const std::optional<uint32_t> mark = number_of(operation, wraps_metadata);
  step.may_wrap = mark && !(step.sign == 't' && unpacks(operation));
  // An element of a buffer may hold an index and something else.
  if (const auto* load =
          llvm::dyn_cast<llvm::LoadInst>(operation.getOperand(0))) {
    step.is_doubtful =
        mark == 1U &&
        !llvm::isa<llvm::Argument>(
            load->getPointerOperand()->stripInBoundsConstantOffsets());
  }
  return step;
}

/// The operands that are addresses of accesses.
llvm::SmallVector<Value*, 2> addresses_in(Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return {store->getPointerOperand()};
  }
  if (llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(
          instruction)) {
    return {instruction.getOperand(0)};
  }
  llvm::SmallVector<Value*, 2> addresses;
  if (llvm::isa<llvm::MemIntrinsic>(instruction) ||
      is_call_of(instruction, "__msl_matrix_")) {
    llvm::copy_if(call->args(), std::back_inserter(addresses),
                  [](Value* each) { return each->getType()->isPointerTy(); });
  }
  return addresses;
}

class WrapFollower {
 public:
  explicit WrapFollower(llvm::Function& function) : function_(function) {}

  void run() {
    std::vector<Instruction*> all;
    for (llvm::BasicBlock* block :
         llvm::ReversePostOrderTraversal<llvm::Function*>(&function_)) {
      for (Instruction& instruction : *block) {
        all.push_back(&instruction);
      }
    }
    find_followed(all);
    for (Instruction* instruction : all) {
      if (followed_.contains(instruction)) {
        handles_[instruction] = make_handle(*instruction);
      }
      check_uses(*instruction);
    }
    for (Instruction* instruction : all) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction);
      if (phi != nullptr && followed_.contains(phi)) {
        for (const llvm::Use& use : phi->incoming_values()) {
          llvm::cast<llvm::PHINode>(handles_[phi])
              ->addIncoming(handle_of(use), phi->getIncomingBlock(use));
        }
      }
    }
  }

 private:
  /// Those that lie between a possible wrap and an address.
  void find_followed(const std::vector<Instruction*>& all) {
    llvm::SetVector<Instruction*> slice;
    size_t next = 0;
    const auto add = [&](Value* value) {
      auto* made = llvm::dyn_cast<Instruction>(value);
      if (made != nullptr && is_followed(made->getType())) {
        slice.insert(made);
      }
    };
    const auto close = [&] {
      for (; next < slice.size(); ++next) {
        if (passes_wraps(*slice[next])) {
          llvm::for_each(slice[next]->operand_values(), add);
        }
      }
    };
    for (Instruction* instruction : all) {
      llvm::for_each(addresses_in(*instruction), add);
    }
    close();
    keeps_wraps_ = llvm::any_of(
        slice, [](const Instruction* each) { return may_find_wrap(*each); });
    for (Instruction* instruction : all) {
      if (keeps_wraps_ && llvm::isa<llvm::StoreInst>(instruction)) {
        add(instruction->getOperand(0));
      }
    }
    close();
    for (Instruction* each : slice) {
      if (may_find_wrap(*each) ||
          (sign_of(*each) != 0 && step_of(*each).may_wrap)) {
        followed_.insert(each);
      }
    }
    for (next = 0; next < followed_.size(); ++next) {
      for (llvm::User* user : followed_[next]->users()) {
        auto* later = llvm::cast<Instruction>(user);
        if (slice.contains(later) && passes_wraps(*later)) {
          followed_.insert(later);
        }
      }
    }
  }

  llvm::Type* handle_type(llvm::Type* type) const {
    llvm::LLVMContext& context = function_.getContext();
    return type->isPointerTy()
               ? llvm::Type::getInt64Ty(context)
               : type->getWithNewType(llvm::Type::getInt32Ty(context));
  }

  Value* handle_of(Value* value) const {
    Value* handle = handles_.lookup(value);
    return handle != nullptr
               ? handle
               : llvm::Constant::getNullValue(handle_type(value->getType()));
  }

  template <class Make>
  Value* by_component(HookBuilder& builder, Value& value, Make make) const {
    if (!value.getType()->isVectorTy()) {
      return make(0U);
    }
    Value* all = llvm::Constant::getNullValue(handle_type(value.getType()));
    for (unsigned index = 0; index < components_in(value); ++index) {
      all = builder.CreateInsertElement(all, make(index), index);
    }
    return all;
  }

  /// Where a component of a value in memory is, and its bits.
  static std::array<Value*, 2> slot_of(HookBuilder& builder, Value* address,
                                       Value* value, unsigned index) {
    Value* part = builder.component(value, index);
    return {builder.CreateConstGEP1_64(part->getType(), address, index),
            part->getType()->isPointerTy()
                ? builder.CreatePtrToInt(part, builder.getInt64Ty())
                : builder.wide(part)};
  }

  Value* derive(HookBuilder& builder, Instruction& operation) const {
    const auto step = std::bit_cast<uint32_t>(step_of(operation));
    Value* a = operation.getOperand(0);
    Value* b = operation.isCast() ? llvm::Constant::getNullValue(a->getType())
                                  : operation.getOperand(1);
    return by_component(builder, operation, [&](unsigned index) {
      return builder.hook(
          "derive",
          {builder.getInt32(step), builder.wide(builder.component(a, index)),
           builder.component(handle_of(a), index),
           builder.wide(builder.component(b, index)),
           builder.component(handle_of(b), index), builder.site()},
          builder.getInt32Ty());
    });
  }

  Value* offset(HookBuilder& builder, llvm::GetElementPtrInst& address) const {
    constexpr uint64_t max_scale = ~uint64_t{0} >> __rt::pointer_scale_shift;
    Value* handle = handle_of(address.getPointerOperand());
    for (auto step = llvm::gep_type_begin(address);
         step != llvm::gep_type_end(address); ++step) {
      Value* own = handles_.lookup(step.getOperand());
      if (own == nullptr) {
        continue;
      }
      const uint64_t scale = std::min<uint64_t>(
          step.getSequentialElementStride(address.getDataLayout()), max_scale);
      Value* place =
          builder.CreateOr(builder.CreateShl(builder.wide(builder.site()),
                                             __rt::pointer_site_shift),
                           scale << __rt::pointer_scale_shift);
      handle = builder.CreateSelect(builder.CreateIsNull(own), handle,
                                    builder.CreateOr(builder.wide(own), place));
    }
    return handle;
  }

  Value* make_handle(Instruction& instruction) const {
    HookBuilder builder(&instruction);
    llvm::Type* type = handle_type(instruction.getType());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
      return builder.CreatePHI(type, phi->getNumIncomingValues());
    }
    builder.move_after(instruction);
    const auto operand = [&](unsigned index) {
      return instruction.getOperand(index);
    };
    if (is_copy(instruction)) {
      return handle_of(operand(0));
    }
    switch (instruction.getOpcode()) {
      case Instruction::GetElementPtr:
        return offset(builder,
                      llvm::cast<llvm::GetElementPtrInst>(instruction));
      case Instruction::Select:
        return builder.CreateSelect(operand(0), handle_of(operand(1)),
                                    handle_of(operand(2)));
      case Instruction::ExtractElement:
        return builder.CreateFreeze(
            builder.CreateExtractElement(handle_of(operand(0)), operand(1)));
      case Instruction::InsertElement:
        return builder.CreateInsertElement(handle_of(operand(0)),
                                           handle_of(operand(1)), operand(2));
      case Instruction::ShuffleVector:
        return builder.shuffle_like(
            llvm::cast<llvm::ShuffleVectorInst>(instruction),
            handle_of(operand(0)), handle_of(operand(1)));
      case Instruction::Load:
        return by_component(builder, instruction, [&](unsigned index) {
          return builder.CreateTrunc(
              builder.hook("find_wrap",
                           slot_of(builder, operand(0), &instruction, index),
                           builder.getInt64Ty()),
              type->getScalarType());
        });
      default:
        return derive(builder, instruction);
    }
  }

  void check_uses(Instruction& instruction) const {
    HookBuilder builder(&instruction);
    for (Value* address : addresses_in(instruction)) {
      if (Value* handle = handles_.lookup(address)) {
        builder.report(builder.CreateIsNotNull(handle),
                       __rt::Event::wrapped_address, handle,
                       builder.CreatePtrToInt(address, builder.getInt64Ty()));
      }
    }
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr || !keeps_wraps_ ||
        !is_followed(store->getValueOperand()->getType())) {
      return;
    }
    Value* value = store->getValueOperand();
    for (unsigned index = 0; index < components_in(*value); ++index) {
      const auto [slot, bits] =
          slot_of(builder, store->getPointerOperand(), value, index);
      builder.hook("keep_wrap",
                   {slot, bits,
                    builder.wide(builder.component(handle_of(value), index))});
    }
  }

  llvm::Function& function_;
  llvm::SetVector<Instruction*> followed_;
  llvm::DenseMap<Value*, Value*> handles_;
  bool keeps_wraps_ = false;
};

const NamedPass follow_wraps_pass("follow-wraps", follow_wraps);

}  // namespace

void follow_wraps(llvm::Module& module) {
  for (llvm::Function* function : definitions_of(module)) {
    WrapFollower(*function).run();
  }
}

}  // namespace metalloid::compiler::check
