#include "compiler/passes/fold_uniform_votes.h"

#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PassInstrumentation.h>

#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

const NamedPass fold_pass("fold-uniform-votes", fold_uniform_votes);

using msl::BuiltIn;

bool calls(const llvm::Value* value, llvm::StringRef name) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName() == name;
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
    if (calls(&value, operation::agree) || calls(&value, operation::ballot)) {
      return false;
    }
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&value)) {
      return calls(call, operation::built_in)
                 ? differs_between_lanes(*call)
                 : calls(call, operation::lane) || !call->doesNotAccessMemory();
    }
    return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst,
                     llvm::AllocaInst>(value);
  }
};

void remove_uniform_votes(llvm::Function& kernel) {
  llvm::FunctionAnalysisManager analyses;
  analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  analyses.registerPass([] { return llvm::CycleAnalysis(); });
  analyses.registerPass([] { return llvm::UniformityInfoAnalysis(); });
  analyses.registerPass([] {
    return llvm::TargetIRAnalysis([](const llvm::Function& function) {
      return llvm::TargetTransformInfo(
          std::make_unique<const LaneModel>(function.getDataLayout()));
    });
  });
  // A ballot is as uniform as its lanes, so the analysis must not see its vote.
  llvm::SmallVector<std::pair<llvm::Use*, llvm::Value*>> hidden;
  for (llvm::CallInst* ballot :
       calls_of(*kernel.getParent(), operation::ballot)) {
    llvm::Use& holds = ballot->getArgOperandUse(1);
    hidden.emplace_back(&holds, holds.get());
    holds.set(llvm::Constant::getNullValue(holds->getType()));
  }
  const llvm::UniformityInfo& uniformity =
      analyses.getResult<llvm::UniformityInfoAnalysis>(kernel);
  for (const auto& [holds, value] : hidden) {
    holds->set(value);
  }
  auto votes = calls_of(*kernel.getParent(), operation::agree);
  llvm::erase_if(votes, [&](const llvm::CallInst* vote) {
    return uniformity.isDivergentUse(vote->getArgOperandUse(1));
  });
  for (llvm::CallInst* vote : votes) {
    vote->replaceAllUsesWith(vote->getArgOperand(0));
    vote->eraseFromParent();
  }
}

/// Replaces each web of phis that merges nothing but the live lanes.
void forward_live_lanes(llvm::Function& kernel) {
  const auto reads = calls_of(*kernel.getParent(), operation::live_lanes);
  if (reads.empty()) {
    return;
  }
  llvm::CallInst* live = reads.front();
  live->moveBefore(kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (llvm::CallInst* other : llvm::drop_begin(reads)) {
    other->replaceAllUsesWith(live);
    other->eraseFromParent();
  }
  llvm::SetVector<llvm::Value*> web;
  web.insert(live);
  for (size_t next = 0; next < web.size(); ++next) {
    for (llvm::User* user : web[next]->users()) {
      if (llvm::isa<llvm::PHINode>(user)) {
        web.insert(user);
      }
    }
  }
  llvm::SetVector<llvm::Value*> mixed;
  for (llvm::Value* phi : llvm::drop_begin(web)) {
    for (llvm::Value* incoming :
         llvm::cast<llvm::PHINode>(phi)->incoming_values()) {
      if (!web.contains(incoming) && !llvm::isa<llvm::UndefValue>(incoming)) {
        mixed.insert(phi);
      }
    }
  }
  for (size_t next = 0; next < mixed.size(); ++next) {
    for (llvm::User* user : mixed[next]->users()) {
      if (llvm::isa<llvm::PHINode>(user)) {
        mixed.insert(user);
      }
    }
  }
  for (llvm::Value* phi : llvm::drop_begin(web)) {
    if (!mixed.contains(phi)) {
      phi->replaceAllUsesWith(live);
      llvm::cast<llvm::PHINode>(phi)->eraseFromParent();
    }
  }
}

/// Lanes need to rejoin only where some may be left at a barrier while others
/// wait for them.
void simplify_barriers(llvm::Function& kernel) {
  llvm::Module& module = *kernel.getParent();
  const auto barriers = calls_of(module, operation::barrier);
  const auto is_whole = [](const llvm::CallInst* barrier) {
    return calls(barrier->getArgOperand(0), operation::live_lanes);
  };
  if (has_simd_operations(module) && !llvm::all_of(barriers, is_whole)) {
    return;
  }
  for (llvm::CallInst* barrier : barriers) {
    if (!is_whole(barrier)) {
      llvm::IRBuilder<> builder(barrier);
      barrier->setArgOperand(0,
                             builder.CreateCall(module.getOrInsertFunction(
                                 operation::live_lanes, builder.getInt32Ty())));
    }
  }
  for (llvm::CallInst* rejoin : calls_of(module, operation::rejoin)) {
    rejoin->eraseFromParent();
  }
}

}  // namespace

void remove_unused_votes(llvm::Function& function) {
  const auto carries_mask = [](const llvm::Value* value) {
    return llvm::isa<llvm::PHINode>(value) || calls(value, operation::agree);
  };
  llvm::SetVector<llvm::Instruction*> masks;
  for (llvm::CallInst* vote :
       calls_of(*function.getParent(), operation::agree)) {
    masks.insert(vote);
  }
  llvm::SetVector<llvm::Value*> needed;
  for (size_t next = 0; next < masks.size(); ++next) {
    for (llvm::User* user : masks[next]->users()) {
      if (carries_mask(user)) {
        masks.insert(llvm::cast<llvm::Instruction>(user));
      } else {
        needed.insert(masks[next]);
      }
    }
  }
  for (size_t next = 0; next < needed.size(); ++next) {
    for (llvm::Value* operand :
         llvm::cast<llvm::User>(needed[next])->operands()) {
      if (carries_mask(operand)) {
        needed.insert(operand);
      }
    }
  }
  for (llvm::Instruction* mask : masks) {
    if (!needed.contains(mask)) {
      mask->replaceAllUsesWith(llvm::PoisonValue::get(mask->getType()));
      mask->eraseFromParent();
    }
  }
}

void fold_uniform_votes(llvm::Module& module) {
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  if (!calls_of(module, operation::agree).empty()) {
    remove_uniform_votes(kernel);
  }
  forward_live_lanes(kernel);
  simplify_barriers(kernel);
  remove_unused_votes(kernel);
}

}  // namespace metalloid::compiler
