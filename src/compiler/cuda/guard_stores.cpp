// Guards stores and atomics with no branch, since NVIDIA's assembler would not
// move loads across one. A store that is outside its array goes to a sink, and
// the thread reports that when it ends. Neighbouring stores share one test, so
// that they still become one wide store.
//
//   store float %x, ptr %p
//   =>
//   %fits = icmp ult (%p - %start), (%size - 3)
//   %site = select i1 %fits, i64 %earlier, i64 site
//   store float %x, ptr (select i1 %fits, ptr %p, ptr @sink)
//   ...
//   if (one did not fit) call void @__msl_cuda_report(%site, ...)
#include "compiler/cuda/guard_stores.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/cuda/passes.h"
#include "compiler/cuda/runtime.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/guards/sites.h"
#include "compiler/passes/toolbox.h"
#include "prelude/entry/faults.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr unsigned global_space = 1;
constexpr int64_t max_run_bytes = 64;
constexpr uint64_t sink_alignment = 256;

/// Where groups are fused, a site's top bits say which member it is in.
constexpr unsigned member_shift = 64 - 2 * member_bits_per_axis;

struct Member {
  MemoryAccess access;
  Guard guard;
  int64_t offset;
  int64_t bytes;
};

/// Accesses of one block and one kind, side by side from one base.
struct Run {
  llvm::Value* base;
  llvm::SmallVector<Member, 4> members;
};

class Diverter {
 public:
  explicit Diverter(llvm::Function& kernel)
      : kernel_(kernel), builder_(&*kernel.getEntryBlock().begin()) {
    for (llvm::AllocaInst*& part : fault_) {
      part = builder_.CreateAlloca(builder_.getInt64Ty());
    }
    has_failed_ = builder_.CreateAlloca(builder_.getInt1Ty());
    builder_.CreateStore(builder_.getFalse(), has_failed_);
  }

  void divert_in(llvm::BasicBlock& block) {
    llvm::MapVector<std::pair<llvm::Value*, unsigned>, std::vector<Member>>
        by_base;
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
      for (const MemoryAccess& access : accesses_of(instruction)) {
        if (!is_guarded(access)) {
          continue;
        }
        const Guard guard = remove_guard(access);
        const auto bytes = access.fixed_bytes();
        if (!bytes || *bytes > max_run_bytes || instruction.isAtomic() ||
            llvm::isa<llvm::CallInst>(instruction)) {
          divert_alone(access, guard);
          continue;
        }
        llvm::APInt offset(64, 0);
        llvm::Value* base =
            access.pointer->get()->stripAndAccumulateConstantOffsets(
                block.getDataLayout(), offset, /*AllowNonInbounds=*/true);
        by_base[{base, access.is_write}].push_back(
            {access, guard, offset.getSExtValue(),
             static_cast<int64_t>(*bytes)});
      }
    }
    for (auto& [key, members] : by_base) {
      // A read's run must not fail unless a store does.
      const auto* stores = by_base.find({key.first, true});
      const auto is_stored = [&](const Member& read) {
        return stores != by_base.end() &&
               llvm::any_of(stores->second, [&](const Member& store) {
                 return store.offset == read.offset &&
                        store.bytes == read.bytes;
               });
      };
      divert_runs(key.first, members, llvm::all_of(members, is_stored));
    }
  }

  void report_at_ends() {
    llvm::SmallVector<llvm::Instruction*> ends;
    for (llvm::BasicBlock& block : kernel_) {
      if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) {
        ends.push_back(block.getTerminator());
      }
    }
    for (llvm::Instruction* end : sink_ != nullptr ? ends : decltype(ends){}) {
      builder_.SetInsertPoint(end);
      builder_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
          builder_.CreateLoad(builder_.getInt1Ty(), has_failed_), end, false,
          llvm::MDBuilder(builder_.getContext())
              .createUnlikelyBranchWeights()));
      llvm::Value* site = part(0);
      llvm::Value* offset = part(1);
      report_fault(builder_, site, offset, part(2));
    }
    llvm::DominatorTree dominators(kernel_);
    llvm::PromoteMemToReg({has_failed_, fault_[0], fault_[1], fault_[2]},
                          dominators);
  }

 private:
  llvm::Value* part(size_t index) {
    return builder_.CreateLoad(builder_.getInt64Ty(), fault_.at(index));
  }

  llvm::Value* number_of(llvm::Value* pointer) {
    return builder_.CreatePtrToInt(builder_.CreatePointerBitCastOrAddrSpaceCast(
                                       pointer, builder_.getPtrTy()),
                                   builder_.getInt64Ty());
  }

  /// Gives whether it is within its bounds, and notes a write that is not.
  llvm::Value* test(llvm::Value* address, const Guard& guard, bool is_write) {
    llvm::Value* offset =
        builder_.CreateSub(number_of(address), number_of(guard.start));
    llvm::Value* fits = is_within(builder_, guard, offset);
    if (is_write) {
      // The report looks a parameter's size up, which saves two registers.
      const llvm::DILocation* line = builder_.getCurrentDebugLocation();
      const uint64_t member = line != nullptr ? line->getDiscriminator() : 0;
      const std::array values = {
          member != 0 ? builder_.CreateOr(guard.site, member << member_shift)
                      : guard.site,
          offset, guard.size};
      const bool is_parameter = llvm::isa<llvm::Constant>(guard.site) &&
                                !llvm::isa<llvm::Constant>(guard.size);
      const size_t count = is_parameter ? 2 : 3;
      // The thread's first fault stays.
      llvm::Value* has_failed =
          builder_.CreateLoad(builder_.getInt1Ty(), has_failed_);
      llvm::Value* stays = builder_.CreateOr(fits, has_failed);
      builder_.CreateStore(
          builder_.CreateOr(builder_.CreateNot(fits), has_failed), has_failed_);
      for (size_t index = 0; index < count; ++index) {
        builder_.CreateStore(
            builder_.CreateSelect(stays, part(index), values.at(index)),
            fault_.at(index));
      }
    }
    return fits;
  }

  /// The address if it fits, or else one in the sink that is as well aligned at
  /// `aligned_offset`.
  llvm::Value* or_sink(llvm::Value* fits, llvm::Value* address,
                       int64_t aligned_offset) {
    if (sink_ == nullptr) {
      llvm::Type* type =
          llvm::ArrayType::get(builder_.getInt8Ty(), 2 * sink_alignment);
      sink_ = new llvm::GlobalVariable(
          *kernel_.getParent(), type, false, llvm::GlobalValue::InternalLinkage,
          llvm::Constant::getNullValue(type), "__msl_sink", nullptr,
          llvm::GlobalValue::NotThreadLocal, global_space);
      sink_->setAlignment(llvm::Align(sink_alignment));
    }
    return builder_.CreateSelect(
        fits, address,
        builder_.CreatePointerBitCastOrAddrSpaceCast(
            builder_.CreatePtrAdd(
                sink_, builder_.getInt64(sink_alignment - aligned_offset)),
            address->getType()));
  }

  void divert_alone(const MemoryAccess& access, const Guard& guard) {
    llvm::Instruction& instruction = access.instruction();
    builder_.SetInsertPoint(&instruction);
    llvm::Value* fits = test(*access.pointer, guard, access.is_write);
    access.pointer->set(or_sink(fits, *access.pointer, 0));
    const auto bytes = access.fixed_bytes();
    auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction);
    if (block != nullptr && (!bytes || *bytes > sink_alignment)) {
      block->setLength(builder_.CreateSelect(
          fits, block->getLength(),
          llvm::Constant::getNullValue(block->getLength()->getType())));
    }
    if (!instruction.isAtomic() || instruction.use_empty()) {
      return;
    }
    // As on the CPU, so that a loop which retries it ends.
    builder_.SetInsertPoint(instruction.getNextNode());
    llvm::Value* dropped = llvm::Constant::getNullValue(instruction.getType());
    if (llvm::isa<llvm::AtomicCmpXchgInst>(instruction)) {
      dropped = builder_.CreateInsertValue(
          builder_.CreateInsertValue(dropped, instruction.getOperand(1), 0),
          builder_.getTrue(), 1);
    }
    llvm::Value* result = builder_.CreateSelect(fits, &instruction, dropped);
    instruction.replaceUsesWithIf(
        result, [&](llvm::Use& use) { return use.getUser() != result; });
  }

  void divert_runs(llvm::Value* base, std::vector<Member>& members,
                   bool may_join) {
    std::ranges::stable_sort(members, {}, &Member::offset);
    Run run = {base};
    for (const Member& member : members) {
      if (!run.members.empty()) {
        const Member& first = run.members.front();
        const Member& last = run.members.back();
        if (!may_join || member.offset != last.offset + last.bytes ||
            member.guard.start != first.guard.start ||
            member.offset + member.bytes - first.offset > max_run_bytes) {
          divert(run);
          run.members.clear();
        }
      }
      run.members.push_back(member);
    }
    divert(run);
  }

  void divert(const Run& run) {
    const Member& earliest =
        *std::ranges::min_element(run.members, [](auto& a, auto& b) {
          return a.access.instruction().comesBefore(&b.access.instruction());
        });
    const Member& widest =
        *std::ranges::max_element(run.members, {}, [](auto& each) {
          return llvm::getLoadStoreAlignment(&each.access.instruction());
        });
    builder_.SetInsertPoint(&earliest.access.instruction());
    const auto address_at = [&](int64_t offset) {
      return builder_.CreatePtrAdd(run.base, builder_.getInt64(offset));
    };
    // Each line has a test of its own.
    llvm::Value* fits = builder_.getTrue();
    for (llvm::ArrayRef rest = run.members; !rest.empty();) {
      Guard guard = rest.front().guard;
      const llvm::ArrayRef line = rest.take_while(
          [&](const Member& each) { return each.guard.site == guard.site; });
      guard.bytes = builder_.getInt64(line.back().offset + line.back().bytes -
                                      line.front().offset);
      // Where the array varies, each access works its site out just before it.
      auto* site = llvm::dyn_cast<llvm::Instruction>(guard.site);
      if (site != nullptr) {
        guard.site = builder_.Insert(site->clone());
      }
      fits = builder_.CreateAnd(test(address_at(line.front().offset), guard,
                                     line.front().access.is_write),
                                fits);
      rest = rest.drop_front(line.size());
    }
    const int64_t start = run.members.front().offset;
    llvm::Value* first =
        or_sink(fits, address_at(start), widest.offset - start);
    for (const Member& member : run.members) {
      llvm::Value* address = builder_.CreatePtrAdd(
          first, builder_.getInt64(member.offset - start));
      member.access.pointer->set(builder_.CreatePointerBitCastOrAddrSpaceCast(
          address, member.access.pointer->get()->getType()));
    }
  }

  llvm::Function& kernel_;
  llvm::IRBuilder<> builder_;

  /// A site, an offset and a size.
  std::array<llvm::AllocaInst*, 3> fault_{};
  llvm::AllocaInst* has_failed_ = nullptr;
  llvm::GlobalVariable* sink_ = nullptr;
};

void divert_stores(llvm::Function& kernel) {
  Diverter diverter(kernel);
  for (llvm::BasicBlock& block : kernel) {
    diverter.divert_in(block);
  }
  diverter.report_at_ends();
}

/// The geometry and the guards of an entry point. An exported one has them as
/// 32-bit scalars, after its buffers.
class LaunchRecords {
 public:
  LaunchRecords(llvm::Function& kernel, const msl::Entry& entry,
                bool is_exported)
      : kernel_(kernel),
        guard_words_((sizeof(__rt::Guards) +
                      entry.parameters.size() * sizeof(__rt::Bounds)) /
                     4),
        is_exported_(is_exported) {}

  void bind_bounds(llvm::StringRef operation, size_t field) const {
    for (llvm::CallInst* call : calls_of(*kernel_.getParent(), operation)) {
      llvm::IRBuilder<> builder(call);
      const uint64_t parameter =
          llvm::cast<llvm::ConstantInt>(call->getOperand(0))->getZExtValue();
      call->replaceAllUsesWith(builder.CreateLoad(
          builder.getInt64Ty(),
          builder.CreatePtrAdd(
              guards(builder),
              builder.getInt64(sizeof(__rt::Guards) +
                               parameter * sizeof(__rt::Bounds) + field))));
      call->eraseFromParent();
    }
  }

  void bind_fault(llvm::CallInst& fault) const {
    llvm::IRBuilder<> builder(&fault);
    llvm::Type* pointer = builder.getPtrTy();
    llvm::Type* number = builder.getInt64Ty();
    llvm::Value* shape = is_exported_ ? gather(builder, guard_words_,
                                               sizeof(__rt::cuda::Scalars) / 4)
                                      : kernel_.getArg(0);
    llvm::Type* word = builder.getInt32Ty();
    llvm::Value* site = fault.getOperand(0);
    std::array<llvm::Value*, 2> shifts = {builder.getInt32(0),
                                          builder.getInt32(0)};
    for (const llvm::CallInst* shift :
         calls_of(*kernel_.getParent(), group_shift)) {
      for (const unsigned axis : {0, 1}) {
        llvm::Value* further = builder.CreateAnd(
            builder.CreateLShr(site,
                               member_shift + axis * member_bits_per_axis),
            llvm::maxUIntN(member_bits_per_axis));
        shifts.at(axis) = builder.CreateAdd(shift->getArgOperand(axis),
                                            builder.CreateTrunc(further, word));
      }
      site = builder.CreateAnd(site, llvm::maxUIntN(member_shift));
    }
    builder.CreateCall(
        kernel_.getParent()->getOrInsertFunction(
            is_exported_ ? "__msl_cuda_report_exported" : "__msl_cuda_report",
            builder.getVoidTy(), pointer, pointer, number, number, number, word,
            word),
        {shape, guards(builder), site, fault.getOperand(1), fault.getOperand(2),
         shifts[0], shifts[1]});
    fault.eraseFromParent();
  }

 private:
  llvm::Value* guards(llvm::IRBuilder<>& builder) const {
    return is_exported_ ? gather(builder, 0, guard_words_)
                        : std::prev(kernel_.arg_end());
  }

  /// A copy of the scalars that come before the last `skipped`.
  llvm::Value* gather(llvm::IRBuilder<>& builder, size_t skipped,
                      size_t count) const {
    llvm::Type* word = builder.getInt32Ty();
    auto* copy = new llvm::AllocaInst(llvm::ArrayType::get(word, count), 0,
                                      nullptr, llvm::Align(8), "",
                                      kernel_.getEntryBlock().begin());
    for (size_t index = 0; index < count; ++index) {
      builder.CreateStore(
          kernel_.getArg(kernel_.arg_size() - skipped - count + index),
          builder.CreateConstGEP1_64(word, copy, index));
    }
    return copy;
  }

  llvm::Function& kernel_;
  size_t guard_words_;
  bool is_exported_;
};

const NamedPass divert_pass("divert-stores", [](llvm::Module& module) {
  divert_stores(*module.getFunction(kernel_symbol));
});

}  // namespace

void guard_stores(llvm::Module& module, const msl::Entry& entry,
                  const msl::Variant& variant, const __rt::cuda::Facts& facts) {
  llvm::Function& kernel =
      *module.getFunction(msl::cuda_symbol(entry.name, variant.export_tag));
  const bool is_exported = variant.export_tag != 0;
  guard_accesses(
      kernel, entry, variant,
      {.first_argument = is_exported ? 0U : 1U, .spares_reads = true});
  if (variant.is_unchecked) {
    return;
  }
  divert_stores(kernel);

  const LaunchRecords records(kernel, entry, is_exported);
  records.bind_bounds(operation::array_lead, offsetof(__rt::Bounds, lead));
  records.bind_bounds(operation::array_size, offsetof(__rt::Bounds, size));
  const auto faults = calls_of(module, operation::fault);
  for (llvm::CallInst* fault : faults) {
    records.bind_fault(*fault);
  }
  if (!faults.empty()) {
    inline_functions(module, "entry", facts);
    run_llvm_passes(module, is_exported ? "function(sroa,sccp,dce),globaldce"
                                        : "function(sccp,dce),globaldce");
  }
}

}  // namespace metalloid::compiler::cuda
