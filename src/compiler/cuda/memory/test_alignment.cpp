// Kernels cast pointers to types that their addresses are not aligned for.
// Apple's GPUs allow that, and NVIDIA's fault. So an access keeps only the
// alignment that is proved. Where that would cut it into many pieces, each
// thread tests its address.
//
//   %v = load <4 x float>, ptr (%floats + 4 * %i), align 16
//
// becomes
//
//     br i1 (%address % 16 == 0), label %whole, label %pieces
//   whole:
//     load <4 x float>, ptr %address, align 16
//   pieces:
//     load <4 x float>, ptr %address, align 4
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cuda/launch_facts.h"
#include "compiler/cuda/memory/access_runs.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// They come from the types of references, which may be casts too.
void forget_promises(llvm::Function& function) {
  function.removeRetAttr(llvm::Attribute::Alignment);
  for (llvm::Argument& parameter : function.args()) {
    if (function.getCallingConv() != llvm::CallingConv::PTX_Kernel &&
        !parameter.hasByValAttr()) {
      parameter.removeAttr(llvm::Attribute::Alignment);
    }
  }
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    instruction.setMetadata(llvm::LLVMContext::MD_align, nullptr);
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      call->removeRetAttr(llvm::Attribute::Alignment);
    }
  }
}

void test_address(llvm::Instruction& access, llvm::Align usual,
                  llvm::Align known) {
  llvm::IRBuilder<> builder(&access);
  llvm::Value* is_aligned = builder.CreateIsNull(builder.CreateAnd(
      builder.CreatePtrToInt(llvm::getLoadStorePointerOperand(&access),
                             builder.getInt32Ty()),
      usual.value() - 1));
  llvm::Instruction* whole_end = nullptr;
  llvm::Instruction* pieces_end = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(
      is_aligned, &access, &whole_end, &pieces_end,
      llvm::MDBuilder(access.getContext()).createLikelyBranchWeights());
  const auto copy_before = [&](llvm::Instruction* end, llvm::Align alignment) {
    llvm::Instruction* copy = access.clone();
    llvm::setLoadStoreAlignment(copy, alignment);
    copy->insertBefore(end->getIterator());
    return copy;
  };
  llvm::Instruction* whole = copy_before(whole_end, usual);
  llvm::Instruction* pieces = copy_before(pieces_end, known);
  // Between two of these, LLVM cannot make the two accesses one again.
  for (llvm::Instruction* place : {pieces, pieces_end}) {
    builder.SetInsertPoint(place);
    builder.CreateCall(llvm::InlineAsm::get(
        llvm::FunctionType::get(builder.getVoidTy(), false), "", "", true));
  }
  if (llvm::isa<llvm::LoadInst>(access)) {
    builder.SetInsertPoint(&access);
    llvm::PHINode* value = builder.CreatePHI(access.getType(), 2);
    value->addIncoming(whole, whole->getParent());
    value->addIncoming(pieces, pieces->getParent());
    access.replaceAllUsesWith(value);
  }
  access.eraseFromParent();
}

/// LLVM cuts a struct into its fields, which one test should serve.
void merge_unproved(llvm::Function& kernel) {
  const TrailingZeros zeros(kernel);
  std::vector<AccessRun> runs;
  for (const BlockChain& chain : chains_of(kernel)) {
    llvm::copy_if(find_declared_runs(chain), std::back_inserter(runs),
                  [&](const AccessRun& run) {
                    return zeros.of(run.address()) < llvm::Log2(run.width);
                  });
  }
  llvm::for_each(runs, merge_run);
}

void test_in(llvm::Function& function) {
  const TrailingZeros zeros(function);
  const auto known_of = [&](const llvm::Value* address) {
    return llvm::Align(uint64_t{1} << zeros.of(address));
  };
  std::vector<std::tuple<llvm::Instruction*, llvm::Align, llvm::Align>> tested;
  for (llvm::Instruction& each : llvm::instructions(function)) {
    if (auto* bulk = llvm::dyn_cast<llvm::MemIntrinsic>(&each)) {
      bulk->setDestAlignment(known_of(bulk->getRawDest()));
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(bulk)) {
        copy->setSourceAlignment(known_of(copy->getRawSource()));
      }
    }
    const llvm::Value* address = llvm::getLoadStorePointerOperand(&each);
    if (address == nullptr || each.isAtomic() ||
        each.hasMetadata(proved_alignment)) {
      continue;
    }
    const llvm::Align known = known_of(address);
    const llvm::Align declared = llvm::getLoadStoreAlignment(&each);
    const uint64_t size_bytes = function.getDataLayout().getTypeStoreSize(
        llvm::getLoadStoreType(&each));
    const llvm::Align usual = std::min(
        declared,
        llvm::Align(std::min<uint64_t>(llvm::bit_ceil(size_bytes), 16)));
    // Two pieces cost less than a test, but another thread could see one alone.
    if (usual.value() > known.value() * (each.isVolatile() ? 1 : 2)) {
      tested.emplace_back(&each, usual, known);
    } else {
      llvm::setLoadStoreAlignment(&each, std::min(declared, known));
    }
  }
  // From the last, since each splits its block and moves all that follows.
  for (const auto& [access, usual, known] : llvm::reverse(tested)) {
    test_address(*access, usual, known);
  }
}

const NamedPass test_alignment_pass("test-alignment", test_alignment);

}  // namespace

void test_alignment(llvm::Module& module) {
  llvm::for_each(module, forget_promises);
  merge_unproved(entry_point_of(module));
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      test_in(function);
    }
  }
}

}  // namespace metalloid::compiler::cuda
