// Puts the kernel inside what runs it: a loop over threads or groups, or the
// start and the end of a fiber. Both come from the run-time bitcode. LLVM heeds
// noalias best on parameters, so that function is one of its own, and has the
// kernel's name for debuggers and profilers.
//
//   define void @msl.kernel(ptr %variables, ptr %thread, ptr %out)
//   =>
//   define internal void @kernel_fill(ptr %work, ptr %variables,
//                                     ptr noalias %out) noinline
//     for each thread: the kernel's body
//   define void @metalloid_run(ptr %work)
//     call void @kernel_fill(%work, %work->variables, %work->arguments[0])

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <cstddef>

#include "compiler/cpu/passes.h"
#include "compiler/cpu_binary.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"
#include "prelude/cpu/work.h"

namespace metalloid::compiler::cpu {
namespace {

using Values = llvm::SmallVector<llvm::Value*>;

constexpr llvm::StringLiteral width_symbol = "__cpu_vector_width";

llvm::Function* new_function(llvm::Module& module, const llvm::Twine& name,
                             size_t pointers) {
  llvm::LLVMContext& context = module.getContext();
  const llvm::SmallVector<llvm::Type*> types(
      pointers, llvm::PointerType::get(context, 0));
  auto* function = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), types, false),
      llvm::GlobalValue::ExternalLinkage, name, module);
  llvm::BasicBlock::Create(context, "", function);
  return function;
}

/// The threadgroup variables, and then the kernel's own arguments.
Values load_addresses(llvm::IRBuilder<>& builder, llvm::Value* work,
                      const msl::Entry& entry) {
  const auto load = [&](llvm::Value* base, uint64_t offset) {
    return builder.CreateLoad(
        builder.getPtrTy(),
        builder.CreateInBoundsPtrAdd(base, builder.getInt64(offset)));
  };
  Values addresses = {load(work, offsetof(__rt::Work, variables))};
  llvm::Value* arguments = load(work, offsetof(__rt::Work, arguments));
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    if (!entry.parameters[index].built_in) {
      addresses.push_back(load(arguments, index * sizeof(void*)));
    }
  }
  return addresses;
}

/// No store can be thought to change a copy, and reading one is safe anywhere.
void copy_references(llvm::IRBuilder<>& builder, const msl::Entry& entry,
                     llvm::MutableArrayRef<llvm::Value*> arguments) {
  for (const msl::EntryParameter& parameter : entry.parameters) {
    if (parameter.built_in) {
      continue;
    }
    llvm::Value*& address = arguments.consume_front();
    const msl::ParameterType& type = parameter.type;
    if (is_constant_reference(parameter) && parameter.is_used &&
        type.is_enabled && !parameter.is_written &&
        type.size_bytes <= msl::Variant::small_value_bytes) {
      llvm::AllocaInst* copy = builder.CreateAlloca(
          llvm::ArrayType::get(builder.getInt8Ty(), type.size_bytes));
      copy->setAlignment(llvm::Align(type.alignment_bytes));
      builder.CreateMemCpy(copy, {}, address, {}, type.size_bytes);
      address = copy;
    }
  }
}

void inline_call(llvm::CallInst& call) {
  llvm::InlineFunctionInfo information;
  llvm::InlineFunction(call, information, /*MergeAttributes=*/false, nullptr,
                       /*InsertLifetime=*/false);
}

/// Ends the builder's function with `runner(first parameter)`.
void run_kernel(llvm::IRBuilder<>& builder, llvm::StringRef runner,
                Values addresses) {
  llvm::Function& function = *builder.GetInsertBlock()->getParent();
  llvm::Module& module = *function.getParent();
  llvm::CallInst* run =
      builder.CreateCall(declare_operation(module, runner, builder.getVoidTy(),
                                           {builder.getPtrTy()}),
                         {function.getArg(0)});
  builder.CreateRetVoid();
  if (runner == "__cpu_run_fiber") {
    link_runtime(module, "cpu/fibers");
  } else if (module.getFunction(width_symbol) != nullptr) {
    link_runtime(module, "cpu/runs");
    link_runtime(module, "cpu/vectors");
  }
  link_runtime(module, "cpu/threads");
  llvm::Function* called = run->getCalledFunction();
  inline_call(*run);
  called->eraseFromParent();

  llvm::Function* kernel = module.getFunction(kernel_symbol);
  const bool stays_apart = kernel->hasFnAttribute(llvm::Attribute::NoInline);
  addresses.insert(addresses.begin() + 1, nullptr);
  for (llvm::CallInst* place : calls_of(module, "__cpu_kernel")) {
    addresses[1] = place->getArgOperand(0);
    llvm::CallInst* call =
        llvm::IRBuilder<>(place).CreateCall(kernel, addresses);
    place->eraseFromParent();
    if (!stays_apart) {
      inline_call(*call);
    }
  }
  if (!stays_apart) {
    kernel->eraseFromParent();
  }
}

/// A long kernel gains little from being in the loop, where the work of
/// hoisting and vectorising would grow as the square of its length.
bool is_long(llvm::Function& kernel) {
  constexpr size_t max_instructions = 2000;
  constexpr ptrdiff_t max_accesses = 150;
  return kernel.getInstructionCount() > max_instructions ||
         llvm::count_if(llvm::instructions(kernel), [](const auto& each) {
           return each.mayReadOrWriteMemory();
         }) > max_accesses;
}

void promise_no_aliases(llvm::Function& function) {
  for (llvm::Argument& address : function.args()) {
    address.addAttr(llvm::Attribute::NoAlias);
  }
}

void define_width(llvm::Module& module, unsigned width) {
  llvm::IRBuilder<> builder(module.getContext());
  auto* function = llvm::Function::Create(
      llvm::FunctionType::get(builder.getInt32Ty(), false),
      llvm::GlobalValue::ExternalLinkage, width_symbol, module);
  builder.SetInsertPoint(
      llvm::BasicBlock::Create(module.getContext(), "", function));
  builder.CreateRet(builder.getInt32(width));
}

void add_fiber(llvm::Module& module, const msl::Entry& entry, bool is_vector) {
  llvm::Function* fiber = new_function(module, "kernel_" + entry.name, 1);
  llvm::IRBuilder<> builder(&fiber->getEntryBlock());
  llvm::Value* work = builder.CreateCall(
      declare_operation(module,
                        is_vector ? "__cpu_work_of_simdgroup" : "__cpu_work_of",
                        builder.getPtrTy(), {builder.getPtrTy()}),
      {fiber->getArg(0)});
  run_kernel(builder, is_vector ? "__cpu_run_simdgroup" : "__cpu_run_fiber",
             load_addresses(builder, work, entry));
  fiber->addFnAttr(llvm::Attribute::NoInline);

  llvm::Function* start = new_function(module, msl::cpu_entry_symbol, 1);
  builder.SetInsertPoint(&start->getEntryBlock());
  builder.CreateCall(fiber, {start->getArg(0)})
      ->setTailCallKind(llvm::CallInst::TCK_MustTail);
  builder.CreateRetVoid();
}

void add_loop(llvm::Module& module, const msl::Entry& entry,
              const msl::Variant& variant, bool is_vector) {
  llvm::Function* start = new_function(module, msl::cpu_entry_symbol, 1);
  llvm::IRBuilder<> builder(&start->getEntryBlock());
  Values arguments = {start->getArg(0)};
  arguments.append(load_addresses(builder, start->getArg(0), entry));
  llvm::Function* loop =
      new_function(module, "kernel_" + entry.name, arguments.size());
  loop->addFnAttr(llvm::Attribute::NoInline);
  builder.CreateCall(loop, arguments);
  builder.CreateRetVoid();

  builder.SetInsertPoint(&loop->getEntryBlock());
  Values addresses;
  for (llvm::Argument& address : llvm::drop_begin(loop->args())) {
    addresses.push_back(&address);
  }
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  const bool stays_apart = !is_vector && is_long(kernel);
  if (stays_apart) {
    kernel.addFnAttr(llvm::Attribute::NoInline);
  }
  if (variant.is_distinct) {
    promise_no_aliases(stays_apart ? kernel : *loop);
  }
  if (variant.copies_references) {
    copy_references(builder, entry,
                    llvm::MutableArrayRef(addresses).drop_front());
  }
  const bool is_by_group = runs_by_group(entry.traits);
  const std::string scalar_unit = std::string(variant.is_wide ? "wide_" : "") +
                                  (is_by_group ? "group" : "thread");
  const std::string vector_unit = is_by_group ? "group_of_vectors" : "vector";
  run_kernel(builder,
             "__cpu_for_each_" + (is_vector ? vector_unit : scalar_unit),
             addresses);
}

}  // namespace

void add_entry(llvm::Module& module, const msl::Entry& entry,
               const msl::Variant& variant, const msl::CpuHeader& header) {
  module.getFunction(kernel_symbol)->setAttributes({});
  const bool is_vector = header.width != 0;
  if (is_vector) {
    define_width(module, header.width);
  }
  if (header.takes_turns) {
    add_fiber(module, entry, is_vector);
  } else {
    add_loop(module, entry, variant, is_vector);
  }
}

}  // namespace metalloid::compiler::cpu
