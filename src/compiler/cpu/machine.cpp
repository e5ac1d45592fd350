#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include "compiler/cpu/emit.h"
#include "metalloid/error.h"

namespace metalloid::compiler::cpu {
namespace {

void register_target(const llvm::Triple& triple) {
  if (triple.isX86()) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmParser();
    LLVMInitializeX86AsmPrinter();
  } else {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmParser();
    LLVMInitializeAArch64AsmPrinter();
  }
}

/// Sorted, so that equal input gives an equal binary.
std::string host_features() {
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  }
  llvm::sort(features);
  return llvm::join(features, ",");
}

void check_processor(const llvm::Target& target, const llvm::Triple& triple,
                     const std::string& processor, bool is_host) {
  const auto describe = [&](llvm::StringRef name) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        target.createMCSubtargetInfo(triple, name, ""));
  };
  if (!describe("")->isCPUStringValid(processor)) {
    throw ArgumentError("[compile] There is no processor called '" + processor +
                        "' for " + triple.getArchName().str() +
                        ". Give a name that Clang's -march takes.");
  }
  const auto chosen = describe(processor);
  const auto own = llvm::sys::getHostCPUFeatures();
  for (const auto& feature : chosen->getEnabledProcessorFeatures()) {
    const auto found = own.find(feature.Key);
    if (is_host && found != own.end() && !found->second) {
      throw ArgumentError("[compile] Code for '" + processor + "' needs " +
                          feature.Key +
                          ", which this processor lacks. Name an older one.");
    }
  }
}

void adapt(llvm::Function& function) {
  // One thread's code is alone on a CPU, so any of it may be copied or moved.
  function.setNotConvergent();
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      call->setNotConvergent();
    }
  }
  for (const char* name : {"target-cpu", "target-features", "frame-pointer",
                           "min-legal-vector-width", "no-builtins"}) {
    function.removeFnAttr(name);
  }
  if (function.isDeclaration()) {
    return;
  }
  function.setDoesNotThrow();
  // An access through null must fault, and not take other code away with it.
  function.addFnAttr(llvm::Attribute::NullPointerIsValid);
  function.setUWTableKind(llvm::UWTableKind::Async);
  function.addFnAttr("probe-stack", "inline-asm");
  function.addFnAttr("prefer-vector-width", "512");
}

}  // namespace

std::unique_ptr<llvm::TargetMachine> machine_for(const std::string& triple,
                                                 const std::string& processor,
                                                 llvm::CodeGenOptLevel level) {
  const bool is_host = triple.empty();
  const llvm::Triple parsed(llvm::Triple::normalize(
      is_host ? llvm::sys::getProcessTriple() : triple));
  const bool is_x86 = parsed.getArch() == llvm::Triple::x86_64;
  if (!(is_x86 || parsed.getArch() == llvm::Triple::aarch64) ||
      !(parsed.isOSLinux() || parsed.isMacOSX())) {
    throw ArgumentError("[compile] There is no code generator for '" +
                        parsed.str() +
                        "'. Use x86_64 or arm64, on Linux or macOS.");
  }
  register_target(parsed);
  std::string failure;
  const llvm::Target* target =
      llvm::TargetRegistry::lookupTarget(parsed, failure);
  std::string name = processor;
  // Gathers are no slower than loads lane by lane, and far shorter.
  std::string features = is_x86 ? "+fast-gather,+fast-variable-crosslane-"
                                  "shuffle,+fast-variable-perlane-shuffle,"
                                : "";
  if (!processor.empty()) {
    check_processor(*target, parsed, processor, is_host);
  } else if (is_host) {
    name = llvm::sys::getHostCPUName();
    features += host_features();
  }
  // The default options fuse only what the IR allows.
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      parsed, name, llvm::StringRef(features).rtrim(','), llvm::TargetOptions(),
      llvm::Reloc::PIC_, std::nullopt, level));
}

void retarget(llvm::Module& module, const llvm::TargetMachine& machine,
              llvm::ArrayRef<llvm::StringRef> exports) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (object.getName().starts_with("llvm.")) {
      continue;
    }
    object.setComdat(nullptr);
    object.setSection("");
    if (object.isDeclaration() ||
        llvm::is_contained(exports, object.getName())) {
      object.setLinkage(llvm::GlobalValue::ExternalLinkage);
      object.setVisibility(llvm::GlobalValue::DefaultVisibility);
      object.setDSOLocal(false);
    } else if (!object.hasLocalLinkage()) {
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
    if (auto* function = llvm::dyn_cast<llvm::Function>(&object)) {
      adapt(*function);
    }
  }
}

}  // namespace metalloid::compiler::cpu
