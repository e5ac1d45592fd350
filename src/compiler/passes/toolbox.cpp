#include "compiler/passes/toolbox.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SourceMgr.h>

#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

llvm::StringMap<NamedPass::Run>& named_passes() {
  static llvm::StringMap<NamedPass::Run> passes;
  return passes;
}

}  // namespace

void run_llvm_passes(llvm::Module& module, llvm::StringRef pipeline,
                     llvm::TargetMachine* machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline)) {
    llvm::reportFatalInternalError(std::move(error));
  }
  passes.run(module, modules);
}

llvm::SmallVector<llvm::CallInst*> calls_of(llvm::Module& module,
                                            llvm::StringRef name) {
  llvm::SmallVector<llvm::CallInst*> calls;
  if (llvm::Function* function = module.getFunction(name)) {
    for (llvm::User* user : function->users()) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call != nullptr && call->getCalledOperand() == function) {
        calls.push_back(call);
      }
    }
  }
  return calls;
}

llvm::FunctionCallee declare_operation(llvm::Module& module,
                                       llvm::StringRef name, llvm::Type* result,
                                       llvm::ArrayRef<llvm::Type*> parameters) {
  const auto attributes = llvm::AttributeList::get(
      module.getContext(), llvm::AttributeList::FunctionIndex,
      {llvm::Attribute::Convergent, llvm::Attribute::NoUnwind});
  return module.getOrInsertFunction(
      name, llvm::FunctionType::get(result, parameters, false), attributes);
}

void link_runtime(llvm::Module& module, llvm::StringRef name) {
  const std::string path = resource_path(name.str() + ".bc");
  llvm::SMDiagnostic failure;
  std::unique_ptr<llvm::Module> runtime =
      llvm::getLazyIRFileModule(path, failure, module.getContext());
  if (runtime == nullptr) {
    throw DeviceError("[compile] Cannot read '" + path +
                      "': " + failure.getMessage().str() +
                      ". Install Metalloid again.");
  }
  runtime->setTargetTriple(module.getTargetTriple());
  runtime->setDataLayout(module.getDataLayout());
  llvm::Linker::linkModules(module, std::move(runtime),
                            llvm::Linker::LinkOnlyNeeded);
}

std::string resource_path(llvm::StringRef name) {
  static const std::string program = llvm::sys::fs::getMainExecutable(
      "metalloid-compiler", reinterpret_cast<void*>(&resource_path));
  return (llvm::sys::path::parent_path(program) + "/" + name).str();
}

NamedPass::NamedPass(llvm::StringRef name, Run run) {
  named_passes()[name] = run;
}

NamedPass::Run NamedPass::find(llvm::StringRef name) {
  return named_passes().lookup(name);
}

}  // namespace metalloid::compiler
