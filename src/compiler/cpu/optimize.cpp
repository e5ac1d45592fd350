// LLVM's passes, chosen for a kernel's length. Several take time that grows as
// the square of a function's instructions or loops, so a longer kernel gets
// fewer of them, and the whole stays in proportion to the source.

#include <llvm/Analysis/CFG.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/cpu/passes.h"
#include "compiler/passes/split_blocks.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

struct Size {
  size_t instructions = 0;
  size_t loops = 0;
};

constexpr Size max_optimized = {.instructions = 25000, .loops = 400};
constexpr Size max_vectorized = {.instructions = 5000, .loops = 50};

constexpr llvm::StringLiteral promote = "function(sroa,early-cse)";

// Unrolling lets arrays be promoted, and unswitching leaves loops that can be
// vectorised.
constexpr llvm::StringLiteral simplify =
    "function(simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch<nontrivial;trivial>),"
    "simplifycfg,loop(loop-deletion,loop-unroll-full),sroa,early-cse<memssa>,"
    "adce,instcombine<no-verify-fixpoint>,simplifycfg)";

// A row of a group is short, so loops are not interleaved. One that has few
// turns left is then unrolled, which keeps its arrays in registers.
constexpr llvm::StringLiteral vectorize_loops =
    "function(loop(loop-idiom,indvars,loop-deletion),gvn,memcpyopt,dse,"
    "instcombine<no-verify-fixpoint>,"
    "simplifycfg<hoist-common-insts;sink-common-insts>,"
    "loop-mssa(loop-rotate,licm),loop-vectorize<interleave-forced-only>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-unroll<O3;no-partial;no-peeling;no-runtime>,sroa,"
    "instcombine<no-verify-fixpoint>,simplifycfg)";

constexpr llvm::StringLiteral vectorize_blocks =
    "function(slp-vectorizer,vector-combine,infer-alignment,early-cse,"
    "loop-mssa(licm),dce),globaldce";

// The vectoriser has left little to simplify, and much that is dead.
constexpr llvm::StringLiteral tidy_vectors =
    "function(adce,sroa,early-cse,simplifycfg,adce),globaldce";
constexpr llvm::StringLiteral hoist = "function(loop-mssa(licm))";
constexpr Size max_hoisted = {.instructions = 1500, .loops = 20};

bool is_within(const llvm::Module& module, Size limit) {
  return llvm::all_of(module, [&](const llvm::Function& function) {
    llvm::SmallVector<
        std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>>
        back_edges;
    if (!function.isDeclaration()) {
      llvm::FindFunctionBackedges(function, back_edges);
    }
    return function.getInstructionCount() <= limit.instructions &&
           back_edges.size() <= limit.loops;
  });
}

/// LLVM does not align a stack just for the registers that it spills.
void align_stacks(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (module.getTargetTriple().isX86() &&
        function.getName().starts_with("kernel_")) {
      function.addFnAttr(llvm::Attribute::getWithStackAlignment(
          module.getContext(), llvm::Align(64)));
    }
  }
}

}  // namespace

void optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  run_llvm_passes(module, promote, &machine);
  if (is_within(module, max_optimized)) {
    run_llvm_passes(module, simplify, &machine);
  }
  // Unrolling may have made it longer.
  if (!is_within(module, max_optimized)) {
    load_constants(module);
    split_blocks(module);
    machine.setOptLevel(llvm::CodeGenOptLevel::None);
    return;
  }
  if (is_within(module, max_vectorized)) {
    run_llvm_passes(module, vectorize_loops, &machine);
  }
  split_blocks(module);
  run_llvm_passes(module, vectorize_blocks, &machine);
}

void optimize_vectors(llvm::Module& module, llvm::TargetMachine& machine) {
  run_llvm_passes(module, tidy_vectors, &machine);
  if (is_within(module, max_hoisted)) {
    run_llvm_passes(module, hoist, &machine);
  }
  order_by_parts(module);
  align_stacks(module);
  split_blocks(module);
}

}  // namespace metalloid::compiler::cpu
