#include "compiler/passes/kernel.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>

#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

/// An unrolling hint that cannot be followed is no matter for the user.
struct IgnoreMissedHints final : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo& message) override {
    return message.getKind() == llvm::DK_OptimizationFailure;
  }
};

}  // namespace

std::string bitcode_of(const Kernel& kernel) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*kernel.module, stream);
  return bitcode;
}

Kernel read_kernel(msl::Entry entry, const std::string& bitcode) {
  Kernel kernel = {.context = std::make_unique<llvm::LLVMContext>(),
                   .entry = std::move(entry)};
  kernel.context->setDiagnosticHandler(std::make_unique<IgnoreMissedHints>());
  auto module = llvm::parseBitcodeFile({bitcode, "kernel"}, *kernel.context);
  if (!module) {
    throw DeviceError("[compile] The module of '" + kernel.entry.name +
                      "' is damaged: " + toString(module.takeError()) +
                      ". Run `metalloid cache clear`.");
  }
  kernel.module = std::move(*module);
  return kernel;
}

}  // namespace metalloid::compiler
