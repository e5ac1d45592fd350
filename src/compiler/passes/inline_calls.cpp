#include "compiler/passes/inline_calls.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/passes/callers.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/promote_locals.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

const NamedPass inline_pass("inline-calls", inline_calls);

// A call through a pointer may turn direct only after its caller is inlined.
constexpr int most_rounds = 8;

FunctionSet functions_that_need_the_kernel(llvm::Module& module) {
  llvm::SmallVector<llvm::GlobalValue*> needs;
  for (llvm::Function& function : module) {
    if (is_thread_operation(function.getName())) {
      needs.push_back(&function);
    }
  }
  for (llvm::GlobalVariable& global : module.globals()) {
    if (!global.isConstant()) {
      needs.push_back(&global);
    }
  }
  // A loop that may spin lets other threads run, which only the kernel can.
  const auto may_poll = [](llvm::Function& function) {
    return llvm::any_of(llvm::instructions(function), [](const auto& each) {
      return each.isAtomic() || each.isVolatile();
    });
  };
  llvm::SmallVector<llvm::Function*> pollers;
  for (llvm::Function& function : llvm::make_filter_range(module, may_poll)) {
    pollers.push_back(&function);
    needs.push_back(&function);
  }
  FunctionSet users = transitive_users(module, needs);
  users.insert_range(pollers);
  return users;
}

bool flatten(llvm::Function& function, const FunctionSet& kept,
             FunctionSet& called_once) {
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      calls.push_back(call);
    }
  }
  bool has_inlined = false;
  // From the last, since each splits its block and moves all that follows.
  while (!calls.empty()) {
    llvm::CallBase* call = calls.pop_back_val();
    llvm::Function* callee = call->getCalledFunction();
    if (callee == nullptr || kept.contains(callee)) {
      continue;
    }
    llvm::InlineFunctionInfo inlined;
    has_inlined |= llvm::InlineFunction(*call, inlined).isSuccess();
    if (called_once.erase(callee)) {
      calls.append(inlined.InlinedCallSites);
    }
  }
  return has_inlined;
}

/// Callees come before their callers, so each body is flattened once. One that
/// is called once is flattened in its caller, or a chain would be copied anew
/// for each of its links.
bool inline_direct_calls(llvm::Module& module) {
  const FunctionSet bound = functions_that_need_the_kernel(module);
  FunctionSet kept;
  std::vector<llvm::Function*> order;
  llvm::CallGraph graph(module);
  for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group) {
    for (const llvm::CallGraphNode* node : *group) {
      llvm::Function* function = node->getFunction();
      if (function == nullptr) {
        continue;
      }
      order.push_back(function);
      if (function->isDeclaration() || group.hasCycle() ||
          (function->hasFnAttribute(llvm::Attribute::NoInline) &&
           !bound.contains(function))) {
        kept.insert(function);
      }
    }
  }
  FunctionSet called_once;
  bool has_inlined = false;
  for (llvm::Function* function : order) {
    if (function->hasOneUse() && !kept.contains(function) &&
        function->getName() != kernel_symbol) {
      called_once.insert(function);
    } else {
      has_inlined |= flatten(*function, kept, called_once);
    }
  }
  return has_inlined;
}

}  // namespace

void inline_calls(llvm::Module& module) {
  run_llvm_passes(module, "globaldce");
  promote_locals(module);
  for (int round = 0; round < most_rounds && inline_direct_calls(module);
       ++round) {
    run_llvm_passes(module, "globaldce");
    promote_locals(module);
    if (llvm::none_of(module, [](const llvm::Function& function) {
          return !function.isDeclaration() &&
                 function.getName() != kernel_symbol;
        })) {
      return;
    }
    run_llvm_passes(module, "function(sccp)");
  }
}

}  // namespace metalloid::compiler
