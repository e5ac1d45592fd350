#include "compiler/cpu/emit.h"

#include <llvm/CodeGen/CodeGenTargetMachineImpl.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Object/ObjectFile.h>

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "compiler/cpu/link.h"
#include "compiler/passes/toolbox.h"
#include "metalloid/error.h"

namespace metalloid::compiler::cpu {
namespace {

struct Report {
  uint64_t stack_bytes = 0;
  std::string errors;
};

class Reporter final : public llvm::DiagnosticHandler {
 public:
  explicit Reporter(Report& report) : report_(report) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (const auto* frame =
            llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(&diagnostic)) {
      report_.stack_bytes =
          saturating_add(report_.stack_bytes, frame->getStackSize());
    } else if (diagnostic.getSeverity() == llvm::DS_Error) {
      llvm::raw_string_ostream stream(report_.errors);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      diagnostic.print(printer);
      stream << "\n";
    }
    return true;
  }

 private:
  Report& report_;
};

/// LLVM's own, but for the second scheduling, which is very slow where many
/// accesses may alias, and which processors that reorder do not need.
void add_passes(llvm::legacy::PassManager& passes,
                llvm::CodeGenTargetMachineImpl& machine,
                llvm::raw_pwrite_stream& stream) {
  auto* functions = new llvm::MachineModuleInfoWrapperPass(&machine);
  llvm::TargetPassConfig* config = machine.createPassConfig(passes);
  passes.add(config);
  passes.add(functions);
  config->setDisableVerify(true);
  config->disablePass(&llvm::PostRASchedulerID);
  config->disablePass(&llvm::PostMachineSchedulerID);
  config->addISelPasses();
  config->addMachinePasses();
  config->setInitialized();
  machine.addAsmPrinter(passes, stream, nullptr,
                        llvm::CodeGenFileType::ObjectFile,
                        functions->getMMI().getContext());
  passes.add(llvm::createFreeMachineFunctionPass());
}

std::string emit_object(llvm::Module& module, llvm::TargetMachine& machine,
                        Report& report) {
  // This warning is how the code generator tells the size of a frame.
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      function.addFnAttr("warn-stack-size", "0");
    }
  }
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::LLVMContext& context = module.getContext();
  auto previous = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<Reporter>(report));
  llvm::legacy::PassManager passes;
  add_passes(passes, static_cast<llvm::CodeGenTargetMachineImpl&>(machine),
             stream);
  passes.run(module);
  context.setDiagnosticHandler(std::move(previous));
  if (!report.errors.empty()) {
    throw CompileError("[compile] The kernel cannot be compiled for the CPU: " +
                       report.errors);
  }
  return std::string(bytes);
}

/// What the object needs of prelude/cpu/libcalls.cpp. Few kernels need any.
std::unique_ptr<llvm::Module> libcalls_of(const std::string& object,
                                          llvm::LLVMContext& context,
                                          const llvm::TargetMachine& machine) {
  auto module = std::make_unique<llvm::Module>("libcalls", context);
  const auto file = llvm::cantFail(
      llvm::object::ObjectFile::createObjectFile({object, "kernel"}));
  for (const llvm::object::SymbolRef& symbol : file->symbols()) {
    llvm::StringRef name = llvm::cantFail(symbol.getName());
    // Apple's C library has the conversions of halves, in a form of its own.
    if (file->isMachO() && (!name.consume_front("_") || name.contains("hf"))) {
      continue;
    }
    if (name.starts_with("__") &&
        (llvm::cantFail(symbol.getFlags()) &
         llvm::object::SymbolRef::SF_Undefined) != 0) {
      module->getOrInsertFunction(name, llvm::Type::getVoidTy(context));
    }
  }
  if (module->empty()) {
    return nullptr;
  }
  llvm::SmallVector<std::string> names;
  for (const llvm::Function& function : *module) {
    names.push_back(function.getName().str());
  }
  link_runtime(*module, "cpu/libcalls");
  retarget(*module, machine,
           llvm::SmallVector<llvm::StringRef>(names.begin(), names.end()));
  return module;
}

}  // namespace

Library emit_library(llvm::Module& module, llvm::TargetMachine& machine) {
  Report report;
  std::vector<std::string> objects = {emit_object(module, machine, report)};
  if (auto libcalls = libcalls_of(objects[0], module.getContext(), machine)) {
    objects.push_back(emit_object(*libcalls, machine, report));
  }
  return {link_library(machine.getTargetTriple(), objects), report.stack_bytes};
}

void check_stack(const std::string& kernel, uint64_t bytes,
                 uint64_t max_bytes) {
  if (bytes > max_bytes) {
    throw CompileError(
        formatted("[compile] Each thread of '{}' needs {} for its own "
                  "variables, but the limit on the CPU is {}. Move large "
                  "arrays to device memory.",
                  kernel, count_of(bytes, "byte"), with_commas(max_bytes)),
        bytes, max_bytes);
  }
}

}  // namespace metalloid::compiler::cpu
