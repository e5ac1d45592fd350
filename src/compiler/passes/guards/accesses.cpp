#include "compiler/passes/guards/accesses.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace metalloid::compiler {
namespace {

constexpr uint64_t matrix_side = 8;

/// "load_16", "store_32" and so on; empty for any other instruction.
llvm::StringRef matrix_transfer(const llvm::User& user) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&user);
  const llvm::Function* callee =
      call != nullptr ? call->getCalledFunction() : nullptr;
  llvm::StringRef name = callee != nullptr ? callee->getName() : "";
  return name.consume_front("__msl_matrix_") &&
                 (name.starts_with("load_") || name.starts_with("store_"))
             ? name
             : "";
}

/// The one pointer that an address was computed from as an integer, or null.
llvm::Value* pointer_behind(llvm::Value* address, int depth = 0) {
  if (auto* cast = llvm::dyn_cast<llvm::PtrToIntOperator>(address)) {
    return cast->getPointerOperand();
  }
  auto* step = llvm::dyn_cast<llvm::BinaryOperator>(address);
  if (step == nullptr || depth > 6 ||
      !llvm::is_contained({llvm::Instruction::Add, llvm::Instruction::Sub,
                           llvm::Instruction::And, llvm::Instruction::Or},
                          step->getOpcode())) {
    return nullptr;
  }
  // With a pointer on each side, either may cancel out.
  const auto has_pointer = [](llvm::Value* value) {
    llvm::SmallSetVector<llvm::Value*, 8> parts;
    parts.insert(value);
    for (size_t next = 0; next < parts.size(); ++next) {
      if (llvm::isa<llvm::PtrToIntOperator>(parts[next])) {
        return true;
      }
      if (auto* part = llvm::dyn_cast<llvm::BinaryOperator>(parts[next])) {
        parts.insert_range(part->operand_values());
      }
    }
    return false;
  };
  if (!has_pointer(step->getOperand(1))) {
    return pointer_behind(step->getOperand(0), depth + 1);
  }
  return step->isCommutative() && !has_pointer(step->getOperand(0))
             ? pointer_behind(step->getOperand(1), depth + 1)
             : nullptr;
}

/// As a test of alignment does. No address can be made of those again.
bool takes_low_bits(const llvm::User& user) {
  return llvm::isa<llvm::PtrToIntOperator>(user) &&
         user.getType()->getScalarSizeInBits() <= 32 &&
         llvm::all_of(user.users(), [](const llvm::User* each) {
           return llvm::Operator::getOpcode(each) == llvm::Instruction::And &&
                  llvm::all_of(each->users(), llvm::IsaPred<llvm::ICmpInst>);
         });
}

/// The pointer that this one is made from in one step, or null.
llvm::Value* source_of(llvm::Value* pointer) {
  auto* step = llvm::dyn_cast<llvm::Operator>(pointer);
  if (step == nullptr) {
    return nullptr;
  }
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(step);
  if (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator,
                llvm::FreezeInst>(step) ||
      (intrinsic != nullptr &&
       intrinsic->getIntrinsicID() == llvm::Intrinsic::ptrmask)) {
    return step->getOperand(0);
  }
  return step->getOpcode() == llvm::Instruction::IntToPtr
             ? pointer_behind(step->getOperand(0))
             : nullptr;
}

}  // namespace

llvm::Value* MemoryAccess::matrix_pitch() const {
  return matrix_transfer(instruction()).empty()
             ? nullptr
             : instruction().getOperand(pointer->getOperandNo() + 1);
}

uint64_t MemoryAccess::matrix_element_bytes() const {
  return matrix_transfer(instruction()).ends_with("16") ? 2 : 4;
}

std::optional<uint64_t> MemoryAccess::fixed_bytes() const {
  llvm::Instruction& user = instruction();
  if (const llvm::Value* pitch = matrix_pitch()) {
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(pitch);
    if (known == nullptr || known->getValue().getActiveBits() > 48) {
      return std::nullopt;
    }
    return (known->getZExtValue() * (matrix_side - 1) + matrix_side) *
           matrix_element_bytes();
  }
  if (const auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&user)) {
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(block->getLength());
    return known != nullptr ? std::optional(known->getZExtValue())
                            : std::nullopt;
  }
  llvm::Type* type = user.getType();
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&user)) {
    type = call->getParamByValType(pointer->getOperandNo());
  } else if (llvm::isa<llvm::StoreInst>(user)) {
    type = user.getOperand(0)->getType();
  } else if (llvm::isa<llvm::AtomicCmpXchgInst>(user)) {
    type = user.getOperand(1)->getType();
  }
  return user.getDataLayout().getTypeStoreSize(type);
}

llvm::Value* MemoryAccess::bytes(llvm::IRBuilder<>& builder) const {
  if (const auto known = fixed_bytes()) {
    return builder.getInt64(*known);
  }
  llvm::Value* pitch = matrix_pitch();
  if (pitch == nullptr) {
    return builder.CreateZExt(
        llvm::cast<llvm::MemIntrinsic>(instruction()).getLength(),
        builder.getInt64Ty());
  }
  // No array is as long as this, and it cannot overflow.
  pitch = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, pitch,
                                        builder.getInt64(uint64_t{1} << 56));
  const uint64_t element = matrix_element_bytes();
  return builder.CreateAdd(
      builder.CreateMul(pitch, builder.getInt64((matrix_side - 1) * element)),
      builder.getInt64(matrix_side * element));
}

llvm::SmallVector<MemoryAccess, 2> accesses_of(llvm::Instruction& instruction) {
  const auto at = [&](unsigned operand, bool is_write) {
    return MemoryAccess{&instruction.getOperandUse(operand), is_write};
  };
  if (llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(
          instruction)) {
    return {at(0, instruction.isAtomic())};
  }
  if (llvm::isa<llvm::StoreInst>(instruction)) {
    return {at(1, true)};
  }
  if (llvm::isa<llvm::MemSetInst>(instruction)) {
    return {at(0, true)};
  }
  if (llvm::isa<llvm::MemTransferInst>(instruction)) {
    return {at(0, true), at(1, false)};
  }
  if (const llvm::StringRef name = matrix_transfer(instruction);
      !name.empty()) {
    return {name.starts_with("load") ? at(1, false) : at(2, true)};
  }
  llvm::SmallVector<MemoryAccess, 2> copied;
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
    for (const unsigned index : llvm::seq(call->arg_size())) {
      if (call->isByValArgument(index)) {
        copied.push_back(at(index, false));
      }
    }
  }
  return copied;
}

std::vector<MemoryAccess> accesses_in(llvm::Function& function) {
  std::vector<MemoryAccess> accesses;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    llvm::append_range(accesses, accesses_of(instruction));
  }
  return accesses;
}

llvm::Value* base_of(llvm::Value* pointer) {
  // Unreachable code may make a pointer from itself.
  for (int steps = 0; steps < 1 << 20; ++steps) {
    llvm::Value* source = source_of(pointer);
    if (source == nullptr) {
      break;
    }
    pointer = source;
  }
  return pointer;
}

Origins origins_of(llvm::Value* pointer) {
  Origins origins;
  llvm::SmallSetVector<llvm::Value*, 8> bases;
  bases.insert(base_of(pointer));
  for (size_t next = 0; next < bases.size(); ++next) {
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(bases[next])) {
      for (llvm::Value* incoming : phi->incoming_values()) {
        bases.insert(base_of(incoming));
      }
    } else if (auto* select = llvm::dyn_cast<llvm::SelectInst>(bases[next])) {
      bases.insert(base_of(select->getTrueValue()));
      bases.insert(base_of(select->getFalseValue()));
    } else if (!llvm::isa<llvm::UndefValue, llvm::ConstantPointerNull>(
                   bases[next])) {
      origins.insert(bases[next]);
    }
  }
  return origins;
}

std::optional<uint64_t> size_of_object(const llvm::Value& origin,
                                       const llvm::DataLayout& layout) {
  if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&origin)) {
    const auto size = local->getAllocationSize(layout);
    return size ? std::optional(size->getFixedValue()) : std::nullopt;
  }
  if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&origin)) {
    // CUDA's host-sized memory has no size of its own.
    return global->isDeclaration()
               ? uint64_t{1} << 32
               : layout.getTypeAllocSize(global->getValueType())
                     .getFixedValue();
  }
  const auto* argument = llvm::dyn_cast<llvm::Argument>(&origin);
  if (argument != nullptr && argument->hasByValAttr()) {
    return layout.getTypeAllocSize(argument->getParamByValType());
  }
  return std::nullopt;
}

bool is_lost(llvm::Value& object) {
  llvm::SmallSetVector<llvm::Value*, 16> pointers;
  pointers.insert(&object);
  for (size_t next = 0; next < pointers.size(); ++next) {
    for (llvm::Use& use : pointers[next]->uses()) {
      llvm::User* user = use.getUser();
      auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (llvm::isa<llvm::PHINode, llvm::SelectInst>(user) ||
          source_of(user) == use) {
        pointers.insert(user);
      } else if (call != nullptr) {
        const llvm::Function* callee = call->getCalledFunction();
        if (!call->isInlineAsm() &&
            (callee == nullptr || !callee->isDeclaration())) {
          return true;
        }
      } else if (instruction == nullptr ||
                 (!llvm::isa<llvm::ICmpInst>(user) && !takes_low_bits(*user) &&
                  llvm::none_of(accesses_of(*instruction), [&](auto access) {
                    return access.pointer == &use;
                  }))) {
        return true;
      }
    }
  }
  return false;
}

bool is_lost_at_offset(llvm::Value& object) {
  llvm::SmallSetVector<llvm::Value*, 8> same;
  same.insert(&object);
  for (size_t next = 0; next < same.size(); ++next) {
    for (llvm::User* user : same[next]->users()) {
      if (llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst,
                    llvm::AddrSpaceCastOperator>(user)) {
        same.insert(user);
      } else if ((llvm::isa<llvm::PtrToIntOperator>(user) &&
                  !takes_low_bits(*user)) ||
                 (source_of(user) == same[next] && is_lost(*user))) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace metalloid::compiler
