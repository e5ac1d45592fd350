#include "compiler/passes/infer_traits.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/analysis/parameter_reach.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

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
  llvm::SmallVector<msl::EntryParameter*> parameters;
  llvm::SmallVector<bool> is_buffer;
  for (msl::EntryParameter& parameter : kernel.entry.parameters) {
    if (!parameter.built_in) {
      parameters.push_back(&parameter);
      is_buffer.push_back(msl::is_buffer(parameter));
    }
  }
  llvm::Function& function = kernel.function();
  for (auto [parameter, address, reach] :
       llvm::zip(parameters, function.args(),
                 find_parameter_reach(function, is_buffer))) {
    const bool is_const = parameter->type.is_const;
    parameter->is_used = !address.use_empty();
    parameter->holds_addresses =
        parameter->is_used &&
        (parameter->holds_addresses || reach.supplies_addresses);
    // Where a given address leads, only the caller knows, and says by `const`.
    parameter->is_written =
        reach.is_written || (reach.may_be_written_by_address && !is_const);
    if (is_const && !parameter->is_written) {
      address.addAttr(llvm::Attribute::ReadOnly);
    }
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
