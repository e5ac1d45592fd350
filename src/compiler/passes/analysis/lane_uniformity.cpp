#include "compiler/passes/analysis/lane_uniformity.h"

#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PassInstrumentation.h>

#include "compiler/entry.h"
#include "compiler/passes/operations.h"

namespace metalloid::compiler {
namespace {

using msl::BuiltIn;

/// The operand whose differences between lanes do not show in the result.
std::optional<unsigned> merged_operand_of(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  if (is_call_of(&value, operation::ballot) ||
      is_call_of(&value, "__msl_shuffle")) {
    return 1;
  }
  if (call == nullptr ||
      !call->getCalledOperand()->getName().starts_with("__msl_reduce_")) {
    return std::nullopt;
  }
  const auto* width = llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(2));
  return width != nullptr && width->equalsInt(32) ? std::optional(3U)
                                                  : std::nullopt;
}

bool differs_between_lanes(const llvm::CallInst& read) {
  const auto* which = llvm::dyn_cast<llvm::ConstantInt>(read.getArgOperand(0));
  return which == nullptr ||
         llvm::is_contained({BuiltIn::thread_position_in_grid,
                             BuiltIn::thread_position_in_threadgroup,
                             BuiltIn::thread_index_in_threadgroup,
                             BuiltIn::thread_index_in_simdgroup,
                             BuiltIn::thread_index_in_quadgroup,
                             BuiltIn::quadgroup_index_in_threadgroup},
                            static_cast<BuiltIn>(which->getZExtValue()));
}

/// Lanes do not run at the same instant, so any other memory may change between
/// their loads.
bool is_never_written(const llvm::Value* address) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(address, objects, nullptr, 0);
  return llvm::all_of(objects, [](const llvm::Value* object) {
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
    const auto* parameter = llvm::dyn_cast<llvm::Argument>(object);
    return (global != nullptr && global->isConstant()) ||
           (parameter != nullptr && parameter->onlyReadsMemory());
  });
}

/// Tells LLVM's analysis where the lanes of a SIMD group begin to differ.
class LaneModel : public llvm::TargetTransformInfoImplBase {
 public:
  explicit LaneModel(const llvm::DataLayout& layout)
      : TargetTransformInfoImplBase(layout) {}

  bool hasBranchDivergence(const llvm::Function* /*function*/) const override {
    return true;
  }

  llvm::InstructionUniformity getInstructionUniformity(
      const llvm::Value* value) const override {
    return diverges(*value) ? llvm::InstructionUniformity::NeverUniform
                            : llvm::InstructionUniformity::Default;
  }

 private:
  static bool diverges(const llvm::Value& value) {
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) {
      return !load->isSimple() || !is_never_written(load->getPointerOperand());
    }
    if (is_call_of(&value, operation::agree) || merged_operand_of(value)) {
      return false;
    }
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&value)) {
      return is_call_of(call, operation::built_in)
                 ? differs_between_lanes(*call)
                 : is_call_of(call, operation::lane) ||
                       !call->doesNotAccessMemory();
    }
    return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst,
                     llvm::AllocaInst>(value);
  }
};

}  // namespace

LaneUniformity::LaneUniformity(llvm::Function& kernel) : kernel_(kernel) {
  analyses_.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  analyses_.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  analyses_.registerPass([] { return llvm::CycleAnalysis(); });
  analyses_.registerPass([] { return llvm::UniformityInfoAnalysis(); });
  analyses_.registerPass([] {
    return llvm::TargetIRAnalysis([](const llvm::Function& function) {
      return llvm::TargetTransformInfo(
          std::make_unique<const LaneModel>(function.getDataLayout()));
    });
  });
  // Such a result is as uniform as its other operands, so the analysis must not
  // see that one.
  llvm::SmallVector<std::pair<llvm::Use*, llvm::Value*>> hidden;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (const auto operand = merged_operand_of(instruction)) {
      llvm::Use& merged = instruction.getOperandUse(*operand);
      hidden.emplace_back(&merged, merged.get());
      merged.set(llvm::Constant::getNullValue(merged->getType()));
    }
  }
  result_ = &analyses_.getResult<llvm::UniformityInfoAnalysis>(kernel);
  for (const auto& [merged, value] : hidden) {
    merged->set(value);
  }
}

}  // namespace metalloid::compiler
