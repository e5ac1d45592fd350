// A GPU loads 16 bytes at once only from a multiple of 16, and MSL promises no
// more than an element's alignment. Where neighbouring accesses would start at
// a round address if the launch's pointers and strides were round, this
// supposes that they are. Then it merges the accesses.
//
//   %row = getelementptr float, ptr %a, i64 (%i * %pitch)
//   %x = load float, ptr %row
//   %y = load float, ptr %row + 4
//
// becomes, for launches where %a % 8 == 0 && %pitch % 2 == 0,
//
//   %xy = load <2 x i32>, ptr %row, align 8
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cuda/launch_facts.h"
#include "compiler/cuda/memory/access_runs.h"
#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr uint64_t max_copy_bytes = 128;

/// A copy of a struct becomes loads and then stores, of up to 16 bytes each.
void expand_copy(llvm::MemTransferInst& copy, uint64_t size_bytes) {
  llvm::IRBuilder<> builder(&copy);
  llvm::SmallVector<std::pair<llvm::Value*, uint64_t>> pieces;
  for (uint64_t offset = 0; offset < size_bytes;) {
    const uint64_t bytes =
        std::min<uint64_t>(16, llvm::bit_floor(size_bytes - offset));
    llvm::Type* type = builder.getIntNTy(8 * std::min<uint64_t>(bytes, 4));
    if (bytes > 4) {
      type = llvm::FixedVectorType::get(type, bytes / 4);
    }
    pieces.emplace_back(
        builder.CreateAlignedLoad(
            type,
            builder.CreatePtrAdd(copy.getRawSource(), builder.getInt64(offset)),
            llvm::commonAlignment(copy.getSourceAlign().valueOrOne(), offset)),
        offset);
    offset += bytes;
  }
  for (const auto& [piece, offset] : pieces) {
    builder.CreateAlignedStore(
        piece,
        builder.CreatePtrAdd(copy.getRawDest(), builder.getInt64(offset)),
        llvm::commonAlignment(copy.getDestAlign().valueOrOne(), offset));
  }
  copy.eraseFromParent();
}

void expand_copies(llvm::Function& function) {
  for (llvm::Instruction& instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction);
    if (copy != nullptr && !copy->isVolatile()) {
      const auto* size = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
      if (size != nullptr && size->getZExtValue() <= max_copy_bytes) {
        expand_copy(*copy, size->getZExtValue());
      }
    }
  }
}

/// Suppositions are about scalars, such as one component of a `constant
/// uint2&`.
void load_host_components(llvm::Function& kernel) {
  for (llvm::Instruction& instruction :
       llvm::make_early_inc_range(llvm::instructions(kernel))) {
    auto* part = llvm::dyn_cast<llvm::ExtractElementInst>(&instruction);
    auto* whole = part != nullptr
                      ? llvm::dyn_cast<llvm::LoadInst>(part->getVectorOperand())
                      : nullptr;
    if (whole == nullptr || !whole->isSimple() ||
        !part->getType()->isIntegerTy(32) ||
        !llvm::isa<llvm::ConstantInt>(part->getIndexOperand())) {
      continue;
    }
    const auto* value = llvm::dyn_cast<llvm::Argument>(
        llvm::getUnderlyingObject(whole->getPointerOperand()));
    if (value != nullptr && value->hasByValAttr()) {
      llvm::IRBuilder<> builder(whole);
      part->replaceAllUsesWith(builder.CreateAlignedLoad(
          part->getType(),
          builder.CreateGEP(part->getType(), whole->getPointerOperand(),
                            part->getIndexOperand()),
          std::min(whole->getAlign(), llvm::Align(4))));
      part->eraseFromParent();
    }
  }
}

void suppose_alignment(llvm::Function& kernel,
                       llvm::ArrayRef<BlockChain> chains, LaunchFacts& facts) {
  const TrailingZeros known(kernel);
  const TrailingZeros supposed(kernel, [&](const llvm::Value* value) {
    return facts.may_suppose(value);
  });
  Demands all;
  for (const BlockChain& chain : chains) {
    for (const AccessRun& run : find_runs(chain, supposed)) {
      for (const auto& [value, zeros] :
           supposed.demands_of(run.address(), llvm::Log2(run.width), known)) {
        all[value] = std::max(all[value], zeros);
      }
    }
  }
  for (const auto& [value, zeros] : all) {
    if (facts.may_suppose(value)) {
      facts.suppose_round(value, zeros);
    }
  }
}

const NamedPass merge_pass("merge-accesses", [](llvm::Module& module) {
  LaunchFacts facts(
      {.aligned_parameters = ~uint64_t{0}, .divisible_integers = ~uint64_t{0}});
  merge_accesses(module, facts);
});

}  // namespace

void merge_accesses(llvm::Module& module, LaunchFacts& facts) {
  llvm::Function& kernel = entry_point_of(module);
  expand_copies(kernel);
  load_host_components(kernel);
  const std::vector<BlockChain> chains = chains_of(kernel);
  suppose_alignment(kernel, chains, facts);
  const TrailingZeros known(kernel);
  std::vector<AccessRun> runs;
  for (const BlockChain& chain : chains) {
    llvm::append_range(runs, find_runs(chain, known));
  }
  llvm::for_each(runs, merge_run);
}

}  // namespace metalloid::compiler::cuda
