// Quantised blocks of 18 or 34 bytes are aligned to 2, and so would be read two
// bytes at a time. This reads the aligned words that hold them, and shifts
// those. Each word that it reads has a byte that the kernel asked for, so none
// can fault.
//
//   load i16, ptr %p           (and 7 more, up to %p + 14)
//
// becomes
//
//   %window = load <2 x i32> from %p & ~7, (%p & ~7) + 8 and (%p + 15) & ~7
//   %words = %window >> 8 * (%p & 7)
#include "compiler/cuda/launch_facts.h"
#include "compiler/cuda/memory/access_runs.h"
#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr uint64_t pane_bytes = 8;

llvm::SmallVector<llvm::Value*, 4> load_through_window(
    llvm::IRBuilder<>& builder, llvm::Value* start, uint64_t bytes) {
  llvm::Type* word = builder.getInt32Ty();
  llvm::Value* address = builder.CreatePtrToInt(start, word);
  llvm::Value* lead = builder.CreateAnd(address, pane_bytes - 1);
  // LLVM's `ptrmask` would say it better, and crashes its back end.
  llvm::Value* first = builder.CreatePtrAdd(
      start, builder.CreateNeg(builder.CreateZExt(lead, builder.getInt64Ty())));
  llvm::Value* last_offset =
      builder.CreateAnd(builder.CreateAdd(lead, builder.getInt32(bytes - 1)),
                        ~uint32_t{pane_bytes - 1});
  llvm::SmallVector<llvm::Value*> window;
  for (uint64_t offset = 0; offset <= bytes; offset += pane_bytes) {
    llvm::LoadInst* pane = builder.CreateLoad(
        llvm::FixedVectorType::get(word, 2),
        builder.CreatePtrAdd(
            first, offset < bytes ? builder.getInt32(offset) : last_offset));
    state_alignment(*pane, llvm::Align(pane_bytes));
    window.push_back(builder.CreateExtractElement(pane, uint64_t{0}));
    window.push_back(builder.CreateExtractElement(pane, 1));
  }

  llvm::Value* skips_word =
      builder.CreateIsNotNull(builder.CreateAnd(address, 4));
  for (size_t index = 0; index + 1 < window.size(); ++index) {
    window[index] =
        builder.CreateSelect(skips_word, window[index + 1], window[index]);
  }
  llvm::Value* bits = builder.CreateShl(address, 3);
  llvm::SmallVector<llvm::Value*, 4> words;
  for (const uint64_t index : llvm::seq(bytes / 4)) {
    words.push_back(builder.CreateIntrinsic(
        word, llvm::Intrinsic::fshr, {window[index + 1], window[index], bits}));
  }
  return words;
}

const NamedPass windows_pass("load-windows", load_windows);

}  // namespace

void load_windows(llvm::Module& module) {
  std::vector<AccessRun> runs;
  for (const BlockChain& chain : chains_of(entry_point_of(module))) {
    llvm::append_range(runs, find_unaligned_runs(chain));
  }
  for (const AccessRun& run : runs) {
    const uint64_t bytes = run.width.value();
    // The shifts must cost less than the loads that they spare.
    if (bytes >= pane_bytes && run.members.size() >= bytes / pane_bytes + 4 &&
        llvm::isa<llvm::LoadInst>(run.members[0].access) &&
        is_in_unchanging_buffer(run.address())) {
      merge_loads_with(run,
                       [&](llvm::IRBuilder<>& builder, llvm::Value* start) {
                         return load_through_window(builder, start, bytes);
                       });
    }
  }
}

}  // namespace metalloid::compiler::cuda
