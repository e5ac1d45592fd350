#include "compiler/cpu/lanes/pipeline.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cpu/lanes/passes.h"
#include "compiler/cpu/passes.h"
#include "compiler/cpu/vector/serial.h"
#include "compiler/cpu/vector/vectorise.h"
#include "compiler/passes/debug/debug.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using msl::VectorObstacle;

// Of one thread. A vector has 32 times as much.
constexpr uint64_t max_private_bytes = uint64_t{32} << 10;
constexpr size_t max_scalar_length = 40'000;

// None of these copies a collective or moves it to other lanes, since those are
// convergent. Nor do they merge the headers of loops.
constexpr llvm::StringLiteral promote =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-simplify)";
constexpr llvm::StringLiteral unroll =
    "function(loop(loop-unroll-full),simplifycfg,early-cse,sroa,instsimplify,"
    "loop-simplify)";
constexpr llvm::StringLiteral simplify =
    "function(early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm),adce)";
constexpr llvm::StringLiteral tidy = "function(early-cse,adce)";
constexpr llvm::StringLiteral close_loops =
    "function(lower-switch,unreachableblockelim,loop-simplify,lcssa)";

VectorUnit unit_of(const llvm::TargetMachine& machine) {
  const bool is_x86 = machine.getTargetTriple().isX86();
  const auto has = [&](llvm::StringRef feature) {
    return is_x86 && machine.getMCSubtargetInfo()->checkFeatures(feature);
  };
  const bool has_512 = has("+avx512bw");
  const bool has_256 = has("+avx2");
  return {.part = has_512   ? 16U
                  : has_256 ? 8U
                            : 4U,
          .is_x86 = is_x86,
          .has_gathers = has_256,
          .masked_store_bytes = has_512   ? 1U
                                : has_256 ? 4U
                                          : 0U,
          .has_mask_registers = has_512};
}

/// Threads that never meet can be taken a few at a time, which keeps a long
/// kernel's values in registers, and its code short.
unsigned width_for(const llvm::Function& kernel, const msl::EntryTraits& traits,
                   unsigned part) {
  const size_t length = kernel.getInstructionCount();
  if (msl::waits(traits) || length < 80) {
    return 32;
  }
  return std::max(8U, length < 500 ? 2 * part : part);
}

void inline_math(llvm::Module& module) {
  link_runtime(module, "cpu/math");
  // What a `noinline` function calls stays, and was built for another machine.
  for (llvm::Function& function : module) {
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
  }
  for (llvm::Instruction* instruction : instructions_of(module)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
    if (callee_of(instruction).starts_with("__msl_") &&
        call->doesNotAccessMemory() &&
        !call->getCalledFunction()->isDeclaration()) {
      llvm::Function* callee = call->getCalledFunction();
      callee->setLinkage(llvm::GlobalValue::InternalLinkage);
      llvm::InlineFunctionInfo information;
      llvm::InlineFunction(*call, information);
    }
  }
  run_llvm_passes(module, "globaldce");
}

Arguments describe_arguments(llvm::Function& kernel, const msl::Entry& entry,
                             const msl::Variant& variant) {
  Arguments arguments = {.is_threadgroup = {},
                         .are_distinct = variant.is_distinct};
  for (const msl::EntryParameter& parameter : entry.parameters) {
    if (parameter.built_in) {
      continue;
    }
    // What other threads write has to be read anew after they are waited for.
    if (variant.is_distinct && is_buffer(parameter) &&
        (!parameter.is_written || !msl::waits(entry.traits))) {
      kernel.getArg(arguments.is_threadgroup.size())
          ->addAttr(llvm::Attribute::NoAlias);
    }
    arguments.is_threadgroup.push_back(is_host_sized_memory(parameter));
  }
  return arguments;
}

VectorObstacle find_obstacle(llvm::Module& module) {
  llvm::Function& kernel = kernel_of(module);
  uint64_t private_bytes = 0;
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& each : llvm::instructions(function)) {
      if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&each)) {
        private_bytes +=
            local->isStaticAlloca()
                ? std::min(max_private_bytes + 1,
                           local->getAllocationSize(module.getDataLayout())
                               ->getFixedValue())
                : max_private_bytes + 1;
      }
    }
  }
  if (private_bytes > max_private_bytes) {
    return VectorObstacle::private_memory;
  }
  if (kernel.getInstructionCount() > max_scalar_length) {
    return VectorObstacle::length;
  }
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&kernel);
  const llvm::LoopInfo loops((llvm::DominatorTree(kernel)));
  return llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, loops)
             ? VectorObstacle::jumps
             : VectorObstacle::none;
}

void add_guards(llvm::Module& module, const msl::Entry& entry,
                const msl::Variant& variant, const VectorOptions& options) {
  run_llvm_passes(module, close_loops);
  guard_accesses(kernel_of(module), entry, variant);
  std::optional<Shapes> shapes;
  keep_guards(module, options.arguments, [&](const llvm::Value* bound) {
    if (!shapes) {
      shapes.emplace(kernel_of(module), options.unit.width);
    }
    return shapes->of(bound).is_uniform();
  });
  debug::drop_unwanted_lines(module);
}

/// What only informs LLVM goes, and a call's results are taken apart at once.
void drop_hints(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(instruction);
    if (call != nullptr && call->isAssumeLikeIntrinsic() && call->use_empty()) {
      instruction->eraseFromParent();
    } else if (is_extraction(instruction) &&
               llvm::isa<llvm::CallInst, llvm::AtomicCmpXchgInst>(
                   instruction->getOperand(0)) &&
               llvm::isa<llvm::Constant, llvm::CallInst,
                         llvm::AtomicCmpXchgInst>(
                   *std::prev(instruction->value_op_end()))) {
      instruction->moveAfter(
          llvm::cast<llvm::Instruction>(instruction->getOperand(0)));
    }
  }
}

VectorObstacle run_passes(llvm::Module& module, const msl::Entry& entry,
                          const msl::Variant& variant,
                          llvm::TargetMachine& machine,
                          VectorOptions& options) {
  // These two need the loops and the votes as the neutral module has them.
  drop_lane_masks(module);
  lower_matrices(module);

  forget_alignment(module);
  inline_math(module);
  llvm::Function& kernel = kernel_of(module);
  const unsigned width = options.unit.width =
      width_for(kernel, entry.traits, options.unit.part);
  number_lanes(module, {.width = width,
                        .group_size = variant.group_size,
                        .is_computed = variant.computes_numbering,
                        .is_wide = variant.is_wide});
  kernel.addFnAttr(llvm::Attribute::NullPointerIsValid);
  options.arguments = describe_arguments(kernel, entry, variant);
  run_llvm_passes(module, promote, &machine);

  // An inner loop may have a number of turns once an outer one is unrolled.
  for (int round = 0; round < 3 && mark_short_loops(module); ++round) {
    run_llvm_passes(module, unroll, &machine);
  }
  split_values(module);
  run_llvm_passes(module, simplify, &machine);
  if (const VectorObstacle obstacle = find_obstacle(module);
      obstacle != VectorObstacle::none) {
    return obstacle;
  }

  // From here on no pass may move an access away from its guard.
  add_guards(module, entry, variant, options);
  split_accesses(module);
  split_values(module);
  expand_bfloat(module);
  run_llvm_passes(module, tidy);
  drop_hints(module);
  flatten_addresses(module);
  run_llvm_passes(module, tidy);
  interleave_arrays(module, width);
  store_factors(module);
  run_llvm_passes(module, close_loops);
  return vectorise(module, options);
}

}  // namespace

void make_vectors(llvm::Module& module, const msl::Entry& entry,
                  const msl::Variant& variant, llvm::TargetMachine& machine,
                  msl::CpuHeader& header) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  VectorOptions options = {.unit = unit_of(machine),
                           .arguments = {},
                           .is_full = variant.has_whole_simdgroups};
  header.obstacle = find_obstacle(module);
  if (header.obstacle == VectorObstacle::none) {
    header.obstacle = run_passes(module, entry, variant, machine, options);
  }
  header.width =
      header.obstacle == VectorObstacle::none ? options.unit.width : 0;
}

}  // namespace metalloid::compiler::cpu
