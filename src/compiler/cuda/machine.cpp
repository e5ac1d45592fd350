#include "compiler/cuda/machine.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <array>

#include "metalloid/error.h"

namespace metalloid::compiler::cuda {
namespace {

struct Architecture {
  int number;

  /// The first version of PTX that has it, and the first driver with that.
  int ptx_version;
  int driver_version;
};

/// A driver assembles PTX for any GPU that is no older than its target.
constexpr std::array<Architecture, 8> architectures = {{{70, 80, 12000},
                                                        {75, 80, 12000},
                                                        {80, 80, 12000},
                                                        {86, 80, 12000},
                                                        {89, 80, 12000},
                                                        {90, 80, 12000},
                                                        {100, 86, 12070},
                                                        {120, 87, 12080}}};

/// Spares a very long kernel the pass that compares each sum and address with
/// every other. The driver's assembler reduces strength too.
class LengthGate final : public llvm::OptPassGate {
 public:
  explicit LengthGate(const llvm::Module& module) {
    for (const llvm::Function& function : module) {
      for (const llvm::Instruction& each : llvm::instructions(function)) {
        const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&each);
        if (each.getOpcode() == llvm::Instruction::Add ||
            each.getOpcode() == llvm::Instruction::Mul ||
            (address != nullptr && !address->hasAllConstantIndices())) {
          ++candidates_;
        }
      }
    }
  }

  bool isEnabled() const override { return candidates_ > max_candidates; }
  bool shouldRunPass(llvm::StringRef pass,
                     llvm::StringRef /*unit*/) const override {
    return pass != "slsr";
  }

 private:
  static constexpr size_t max_candidates = 1500;
  size_t candidates_ = 0;
};

}  // namespace

std::unique_ptr<llvm::TargetMachine> machine_for(const msl::Job& job) {
  Architecture chosen = architectures[0];
  for (const Architecture& each : architectures) {
    if (each.number <= job.architecture &&
        (job.driver_version == 0 ||
         each.driver_version <= job.driver_version)) {
      chosen = each;
    }
  }
  // It allows more than 4 KB of parameters.
  if (job.driver_version >= 12010) {
    chosen.ptx_version = std::max(chosen.ptx_version, 81);
  }

  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string ignored;
  // By default only what the IR marks is fused, and the rest is written with
  // `.rn`, which keeps the assembler from fusing it.
  const llvm::TargetOptions options;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, ignored)
          ->createTargetMachine(triple, "sm_" + std::to_string(chosen.number),
                                "+ptx" + std::to_string(chosen.ptx_version),
                                options, std::nullopt, std::nullopt,
                                llvm::CodeGenOptLevel::Aggressive));
}

std::string emit_ptx(llvm::Module& module, llvm::TargetMachine& machine) {
  // LLVM would make PTX of it all the same, and the driver would run that.
  std::string faults;
  llvm::raw_string_ostream complaints(faults);
  if (llvm::verifyModule(module, &complaints)) {
    throw CompileError(
        "[compile] The compiler made faulty code for CUDA. Please report "
        "this.\n" +
        faults.substr(0, 2000));
  }
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  llvm::legacy::PassManager passes;
  // A GPU has no C library for calls to be made to.
  passes.add(new llvm::TargetLibraryInfoWrapperPass(module.getTargetTriple()));
  machine.addPassesToEmitFile(passes, stream, nullptr,
                              llvm::CodeGenFileType::AssemblyFile);
  llvm::LLVMContext& context = module.getContext();
  llvm::OptPassGate& usual = context.getOptPassGate();
  LengthGate gate(module);
  context.setOptPassGate(gate);
  passes.run(module);
  context.setOptPassGate(usual);
  return std::string(text);
}

}  // namespace metalloid::compiler::cuda
