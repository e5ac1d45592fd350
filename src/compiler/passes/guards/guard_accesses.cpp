// Gives a guard to each access that is not known to be within its object. It
// comes late, so that guards hold no optimisation back.
//
//   store float %x, ptr %p        ; %p is made from parameter 0
//   =>
//   %start = %y - call i64 @__msl_array_lead(i32 0)
//   %size = call i64 @__msl_array_size(i32 0)
//   %q = call ptr @__msl_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 site)
//   store float %x, ptr %q
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/guards/bounds.h"
#include "compiler/passes/guards/marks.h"
#include "compiler/passes/guards/sites.h"
#include "compiler/passes/guards/terms.h"
#include "compiler/passes/toolbox.h"
#include "prelude/entry/faults.h"

namespace metalloid::compiler {
namespace {

/// What LLVM knows of a function's offsets.
class OffsetRanges {
 public:
  explicit OffsetRanges(llvm::Function& function)
      : library_(function.getParent()->getTargetTriple()),
        library_view_(library_),
        assumptions_(function),
        dominators_(function),
        loops_(dominators_),
        evolution_(function, library_view_, assumptions_, dominators_, loops_) {
  }

  bool is_at_most(llvm::Value* pointer, llvm::Value* origin, uint64_t limit) {
    const llvm::SCEV* address = evolution_.getSCEV(pointer);
    const auto* base =
        llvm::dyn_cast<llvm::SCEVUnknown>(evolution_.getPointerBase(address));
    return base != nullptr && base->getValue()->stripPointerCasts() == origin &&
           evolution_.getUnsignedRangeMax(evolution_.removePointerBase(address))
               .ule(limit);
  }

 private:
  llvm::TargetLibraryInfoImpl library_;
  llvm::TargetLibraryInfo library_view_;
  llvm::AssumptionCache assumptions_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::ScalarEvolution evolution_;
};

struct Unproved {
  MemoryAccess access;
  Origins origins;
};

class FunctionGuard {
 public:
  FunctionGuard(llvm::Function& function, BoundsBuilder bounds,
                const msl::Entry& entry, const msl::Variant& variant,
                const GuardOptions& options)
      : function_(function),
        bounds_(std::move(bounds)),
        entry_(entry),
        variant_(variant),
        options_(options) {
    OffsetRanges ranges(function);
    const auto address_of = [&](const MemoryAccess& access) {
      int64_t offset = 0;
      const llvm::Value* base = llvm::GetPointerBaseWithConstantOffset(
          access.pointer->get(), offset, function.getDataLayout());
      return std::pair(base, offset);
    };
    llvm::DenseSet<std::pair<const llvm::Value*, int64_t>> written;
    const std::vector<MemoryAccess> accesses = accesses_in(function);
    for (const MemoryAccess& access : accesses) {
      if (access.is_write) {
        written.insert(address_of(access));
      }
    }
    for (const MemoryAccess& access : accesses) {
      if ((options.spares_reads && !written.contains(address_of(access))) ||
          access.instruction().hasMetadata(within_mark(access))) {
        continue;
      }
      Origins origins = origins_of(*access.pointer);
      if (needs_guard(access, origins, ranges)) {
        unproved_.push_back({access, std::move(origins)});
      }
    }
  }

  bool is_empty() const { return unproved_.empty(); }

  void apply(bool is_kernel, bool passes_scopes, bool moves_hidden) {
    if (passes_scopes || llvm::any_of(unproved_, [&](const Unproved& each) {
          return has_hidden(each.origins);
        })) {
      bounds_.open_scope(objects_in_scope(is_kernel).getArrayRef(),
                         moves_hidden);
    }
    for (const auto& [access, origins] : unproved_) {
      const Guard guard = bounds_.guard_for(access, origins);
      if (!is_kernel ||
          llvm::all_of(llvm::make_pointee_range(origins), is_private)) {
        branches_.emplace_back(access, guard);
      } else {
        add_guard(access, guard);
      }
    }
    for (const auto& [access, guard] : branches_) {
      branch_around(access, guard);
    }
    if (passes_scopes) {
      pass_scope_on(is_kernel);
    }
  }

 private:
  bool has_hidden(const Origins& origins) const {
    return llvm::any_of(
        origins, [&](llvm::Value* each) { return bounds_.is_hidden(*each); });
  }

  bool is_settled(const llvm::Value& origin) const {
    if (const auto parameter = bounds_.parameter_of(origin)) {
      return *parameter < 64 &&
             (variant_.proved_parameters >> *parameter & 1) != 0;
    }
    if (options_.spares_reads) {
      return !bounds_.is_hidden(origin);
    }
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&origin);
    return is_private(origin) &&
           (local != nullptr
                ? local->getMetadata(unguarded_mark)
                : llvm::cast<llvm::GlobalVariable>(origin).getMetadata(
                      unguarded_mark)) == nullptr;
  }

  bool needs_guard(const MemoryAccess& access, const Origins& origins,
                   OffsetRanges& ranges) const {
    if (origins.empty()) {
      return true;
    }
    if (has_hidden(origins)) {
      // An address from a table may be anywhere.
      return llvm::none_of(entry_.parameters, [](const auto& each) {
        return each.holds_addresses;
      });
    }
    if (llvm::all_of(origins,
                     [&](llvm::Value* each) { return is_settled(*each); })) {
      return false;
    }
    llvm::Value* origin = origins.front();
    std::optional<uint64_t> size =
        size_of_object(*origin, function_.getDataLayout());
    if (const auto parameter = bounds_.parameter_of(*origin)) {
      const msl::EntryParameter& declared = entry_.parameters[*parameter];
      size = is_buffer(declared) && declared.is_reference &&
                     declared.type.is_enabled
                 ? std::optional(declared.type.size_bytes)
                 : std::nullopt;
    }
    const auto bytes = access.fixed_bytes();
    return origins.size() > 1 || !size || !bytes || *bytes > *size ||
           !ranges.is_at_most(*access.pointer, origin, *size - *bytes);
  }

  llvm::SetVector<llvm::Value*> objects_in_scope(bool is_kernel) {
    llvm::SetVector<llvm::Value*> objects;
    const auto add_if_lost = [&](llvm::Value& value) {
      if (value.getType()->isPointerTy() && !bounds_.is_hidden(value) &&
          is_lost(value)) {
        objects.insert(&value);
      }
    };
    llvm::for_each(function_.args(), add_if_lost);
    llvm::for_each(function_.getEntryBlock(), add_if_lost);
    if (is_kernel) {
      llvm::for_each(function_.getParent()->globals(), add_if_lost);
    }
    return objects;
  }

  static void add_guard(const MemoryAccess& access, const Guard& guard) {
    llvm::IRBuilder<> builder(&access.instruction());
    llvm::Type* pointer = access.pointer->get()->getType();
    llvm::Type* number = builder.getInt64Ty();
    access.pointer->set(builder.CreateCall(
        access.instruction().getModule()->getOrInsertFunction(
            operation::guard, pointer, pointer, guard.start->getType(), number,
            number, number),
        {*access.pointer, guard.start, guard.size, guard.bytes, guard.site}));
  }

  void pass_scope_on(bool is_kernel) {
    llvm::SmallVector<llvm::Instruction*> instructions(
        llvm::make_pointer_range(llvm::instructions(function_)));
    for (llvm::Instruction* instruction : instructions) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
      if (call != nullptr && takes_scope(*call)) {
        call->setArgOperand(call->arg_size() - 1, bounds_.scope());
      } else if (is_kernel && llvm::isa<llvm::ReturnInst>(instruction)) {
        report_deferred(*instruction, offsetof(__rt::Faults, read));
        report_deferred(*instruction, offsetof(__rt::Faults, write));
      } else if (!is_kernel && call != nullptr &&
                 call->getCalledOperand()->getName() == operation::fault) {
        defer(*call);
      }
    }
  }

  void defer(llvm::CallInst& fault) {
    llvm::IRBuilder<> builder(&fault);
    llvm::Type* number = builder.getInt64Ty();
    builder.CreateCall(function_.getParent()->getOrInsertFunction(
                           "__msl_defer_fault", builder.getVoidTy(),
                           builder.getPtrTy(), number, number, number),
                       {bounds_.scope(), fault.getOperand(0),
                        fault.getOperand(1), fault.getOperand(2)});
    fault.eraseFromParent();
  }

  void report_deferred(llvm::Instruction& end, size_t kind) {
    llvm::IRBuilder<> builder(&end);
    const auto field = [&](size_t offset) {
      return builder.CreateLoad(
          builder.getInt64Ty(),
          builder.CreatePtrAdd(bounds_.deferred_faults(),
                               builder.getInt64(kind + offset)));
    };
    llvm::Value* site = field(offsetof(__rt::Fault, site));
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
        builder.CreateIsNotNull(site), &end, false));
    llvm::Value* offset = field(offsetof(__rt::Fault, offset));
    report_fault(builder, site, offset, field(offsetof(__rt::Fault, size)));
  }

  llvm::Function& function_;
  BoundsBuilder bounds_;
  const msl::Entry& entry_;
  const msl::Variant& variant_;
  const GuardOptions& options_;
  std::vector<Unproved> unproved_;
  std::vector<std::pair<MemoryAccess, Guard>> branches_;
};

const NamedPass guard_pass("guard-accesses", [](llvm::Module& module) {
  llvm::Function& kernel = *module.getFunction(kernel_symbol);
  guard_accesses(
      kernel,
      {.parameters = std::vector<msl::EntryParameter>(kernel.arg_size())}, {});
});

}  // namespace

void guard_accesses(llvm::Function& kernel, const msl::Entry& entry,
                    const msl::Variant& variant, const GuardOptions& options) {
  llvm::Module& module = *kernel.getParent();
  const auto faults = calls_of(module, operation::fault);
  if (variant.is_unchecked) {
    for (llvm::CallInst* call : faults) {
      call->eraseFromParent();
    }
    return;
  }
  const auto others = [&] {
    llvm::SmallVector<llvm::Function*> found;
    for (llvm::Function& function : module) {
      if (&function != &kernel && !function.isDeclaration()) {
        found.push_back(&function);
      }
    }
    return found;
  };
  const bool passes_scopes =
      llvm::any_of(
          faults, [&](auto* call) { return call->getFunction() != &kernel; }) ||
      llvm::any_of(others(), [&](llvm::Function* function) {
        return !FunctionGuard(*function, BoundsBuilder(*function), entry,
                              variant, options)
                    .is_empty();
      });
  const bool moves_hidden = moves_hidden_pointers(kernel);
  if (passes_scopes) {
    add_scope_parameters(kernel);
  }
  // The kernel lists the globals, so it sees them before any guard has.
  FunctionGuard(kernel,
                BoundsBuilder(kernel, arguments_of(entry, kernel,
                                                   options.first_argument)),
                entry, variant, options)
      .apply(true, passes_scopes, moves_hidden);
  if (passes_scopes) {
    for (llvm::Function* function : others()) {
      FunctionGuard(
          *function,
          BoundsBuilder(*function, {}, std::prev(function->arg_end())), entry,
          variant, options)
          .apply(false, true, moves_hidden);
    }
  }
  link_guard_runtime(module);
}

}  // namespace metalloid::compiler
