#include "compiler/passes/infer_traits.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

/// Follows what is computed from a parameter's address, and what is read there.
class Derivation {
 public:
  explicit Derivation(const llvm::Argument& parameter) {
    addresses_.insert(&parameter);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows as it is walked.
    for (size_t next = 0; next < addresses_.size(); ++next) {
      for (const llvm::Use& use : addresses_[next]->uses()) {
        follow_address(use);
      }
    }
  }

  bool may_write = false;

  /// Whether an integer that is read from it becomes a pointer, other than as
  /// an offset from an address that the kernel already had.
  bool supplies_addresses() {
    for (size_t next = 0; next < numbers_.size(); ++next) {
      for (const llvm::User* user : numbers_[next]->users()) {
        if (llvm::isa<llvm::IntToPtrInst>(user)) {
          return true;
        }
        if (passes_on(*user) && !is_based_on_pointer(*user, 0)) {
          numbers_.insert(user);
        }
      }
    }
    return false;
  }

 private:
  static bool passes_on(const llvm::User& user) {
    return llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::PHINode,
                     llvm::SelectInst, llvm::FreezeInst,
                     llvm::GetElementPtrInst, llvm::InsertValueInst,
                     llvm::ExtractValueInst, llvm::InsertElementInst,
                     llvm::ExtractElementInst, llvm::ShuffleVectorInst>(user);
  }

  static bool is_based_on_pointer(const llvm::Value& value, int depth) {
    const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&value);
    return llvm::isa<llvm::PtrToIntOperator, llvm::GetElementPtrInst>(value) ||
           (operation != nullptr && depth < 4 &&
            llvm::any_of(
                operation->operands(),
                [&](const llvm::Value* each) {
                  return is_based_on_pointer(*each, depth + 1);
                }));
  }

  void follow_address(const llvm::Use& use) {
    const llvm::User* user = use.getUser();
    if (llvm::isa<llvm::LoadInst>(user)) {
      if (user->getType()->isIntOrIntVectorTy(64)) {
        numbers_.insert(user);
      }
    } else if (passes_on(*user)) {
      // The distance between two addresses leads to neither.
      const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(user);
      const bool is_offset =
          (llvm::isa<llvm::GetElementPtrInst>(user) &&
           use.getOperandNo() != 0) ||
          (operation != nullptr &&
           operation->getOpcode() == llvm::Instruction::Sub &&
           llvm::isa<llvm::PtrToIntInst>(operation->getOperand(1)));
      if (!is_offset) {
        addresses_.insert(user);
      }
    } else if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
      may_write |= use.getOperandNo() == store->getPointerOperandIndex() ||
                   is_written_after_reload(*store);
    } else if (const auto* call = llvm::dyn_cast<llvm::CallInst>(user)) {
      may_write |= !only_reads(*call, use.getOperandNo());
    } else {
      may_write |=
          llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user);
    }
  }

  /// The address goes to memory, as in an array of pointers. Any pointer that
  /// is loaded may then be it.
  bool is_written_after_reload(const llvm::StoreInst& store) {
    if (!std::exchange(has_escaped_, true)) {
      for (const llvm::Instruction& each :
           llvm::instructions(store.getFunction())) {
        if (llvm::isa<llvm::LoadInst, llvm::IntToPtrInst>(each) &&
            each.getType()->isPointerTy()) {
          addresses_.insert(&each);
        }
      }
    }
    return llvm::any_of(*store.getModule(), [](const llvm::Function& function) {
      return !function.isDeclaration() && function.getName() != kernel_symbol;
    });
  }

  /// Of the functions that a target defines, only a matrix's store writes.
  static bool only_reads(const llvm::CallInst& call, unsigned operand) {
    const llvm::Function* callee = call.getCalledFunction();
    if (llvm::isa<llvm::MemIntrinsic>(call)) {
      return operand != 0;
    }
    return callee != nullptr && callee->isDeclaration() &&
           !callee->getName().starts_with("__msl_matrix_store");
  }

  llvm::SetVector<const llvm::Value*> addresses_;
  llvm::SetVector<const llvm::Value*> numbers_;
  bool has_escaped_ = false;
};

bool is_called(llvm::Module& module, llvm::StringRef name) {
  return !calls_of(module, name).empty();
}

void note_built_ins(Kernel& kernel) {
  llvm::SmallDenseSet<uint64_t> read;
  for (const llvm::CallInst* call :
       calls_of(*kernel.module, operation::built_in)) {
    const auto* which =
        llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(0));
    if (which != nullptr && !call->use_empty()) {
      read.insert(which->getZExtValue());
      kernel.entry.traits.group_relative_built_ins |= msl::is_group_relative(
          static_cast<msl::BuiltIn>(which->getZExtValue()));
    }
  }
  for (msl::EntryParameter& parameter : kernel.entry.parameters) {
    if (parameter.built_in) {
      parameter.is_used =
          read.contains(static_cast<uint64_t>(*parameter.built_in));
    }
  }
}

}  // namespace

void infer_parameter_uses(Kernel& kernel) {
  llvm::Argument* address = kernel.function().arg_begin();
  for (msl::EntryParameter& parameter : kernel.entry.parameters) {
    if (parameter.built_in) {
      continue;
    }
    Derivation derivation(*address);
    parameter.is_used = !address->use_empty();
    parameter.holds_addresses =
        parameter.is_used &&
        (parameter.holds_addresses || derivation.supplies_addresses());
    parameter.is_written = derivation.may_write;
    if (parameter.type.is_const && !derivation.may_write) {
      address->addAttr(llvm::Attribute::ReadOnly);
    }
    ++address;
  }
}

void infer_traits(Kernel& kernel) {
  llvm::Module& module = *kernel.module;
  msl::EntryTraits& traits = kernel.entry.traits;
  note_built_ins(kernel);
  traits.barriers = is_called(module, operation::barrier);
  traits.spins = is_called(module, operation::spin);
  traits.simd_operations = has_simd_operations(module);
  traits.group_relative_built_ins |= is_called(module, operation::lane);
  for (const llvm::Function& function : module) {
    traits.simdgroup_matrices |=
        is_matrix_operation(function.getName()) && !function.use_empty();
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      traits.atomics |= instruction.isAtomic();
      traits.volatile_accesses |= instruction.isVolatile();
    }
  }
  // A fence orders plain accesses as an atomic would.
  traits.volatile_accesses |= is_called(module, "__msl_fence");
  traits.threadgroup_memory =
      llvm::any_of(kernel.entry.parameters, msl::is_host_sized_memory);
  for (const llvm::GlobalVariable& global : module.globals()) {
    if (global.getAddressSpace() == threadgroup_space) {
      traits.threadgroup_memory = true;
      kernel.entry.static_memory_bytes +=
          module.getDataLayout().getTypeAllocSize(global.getValueType());
    }
  }
}

}  // namespace metalloid::compiler
