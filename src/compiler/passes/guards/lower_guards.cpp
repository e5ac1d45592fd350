// Turns guards into branches.
//
//   %q = call ptr @__msl_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 site)
//   %x = load float, ptr %q
//   =>
//   br i1 (%p - %start <u %size - 3), label %within, label %outside
//   within:
//     %read = load float, ptr %p
//   outside:
//     call void @__msl_fault(i64 site, i64 (%p - %start), i64 %size)
//     %rest = those of the bytes that are inside, and zeros
//   %x = phi float [%read, %within], [%rest, %outside]
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/guards/guards.h"
#include "compiler/passes/guards/marks.h"
#include "compiler/passes/guards/sites.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

/// Where it can, this takes no address as a number, since that would keep a
/// private array in memory.
llvm::Value* distance(llvm::IRBuilder<>& builder, llvm::Value* pointer,
                      llvm::Value* start) {
  constexpr size_t max_steps = 8;
  llvm::SmallVector<llvm::GEPOperator*> steps;
  llvm::Value* base = pointer;
  while (base != start && steps.size() < max_steps &&
         llvm::isa<llvm::GEPOperator>(base)) {
    steps.push_back(llvm::cast<llvm::GEPOperator>(base));
    base = steps.back()->getPointerOperand();
  }
  llvm::Type* number = builder.getInt64Ty();
  if (base != start) {
    return builder.CreateSub(builder.CreatePtrToInt(pointer, number),
                             builder.CreatePtrToInt(start, number));
  }
  llvm::Value* offset = nullptr;
  for (llvm::GEPOperator* step : steps) {
    llvm::Value* part =
        llvm::emitGEPOffset(&builder, builder.GetInsertBlock()->getDataLayout(),
                            step, /*NoAssumptions=*/true);
    offset = offset == nullptr ? part : builder.CreateAdd(offset, part);
  }
  return offset != nullptr ? offset : builder.getInt64(0);
}

/// The code for an access whose guard has failed.
class Fallback {
 public:
  Fallback(const MemoryAccess& access, const Guard& guard, llvm::Value* offset,
           llvm::Instruction* end)
      : access_(access), guard_(guard), offset_(offset), builder_(end) {
    report_fault(builder_, guard.site, offset, guard.size);
  }

  /// What stands for the access's result, if it has one.
  llvm::Value* result() {
    llvm::Instruction& instruction = access_.instruction();
    llvm::Type* type = instruction.getType();
    const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction);
    if (copy != nullptr && !access_.is_write) {
      if (is_private(*base_of(guard_.start))) {
        builder_.CreateMemSet(copy->getRawDest(), builder_.getInt8(0),
                              guard_.bytes, {});
      } else {
        copy_within(copy->getRawDest(), *access_.pointer, guard_.bytes);
      }
    }
    if (type->isVoidTy()) {
      return nullptr;
    }
    llvm::Value* zero = llvm::Constant::getNullValue(type);
    if (llvm::isa<llvm::AtomicCmpXchgInst>(instruction)) {
      // A loop that retries it has to end.
      return builder_.CreateInsertValue(
          builder_.CreateInsertValue(zero, instruction.getOperand(1), 0),
          builder_.getTrue(), 1);
    }
    return access_.is_write || !may_straddle()
               ? zero
               : builder_.CreateAlignedLoad(type, copy_of_value(),
                                            llvm::Align(1));
  }

  llvm::Value* copy_of_value() {
    llvm::Value* copy = new_scratch(access_.fixed_bytes().value_or(0));
    copy_within(copy, *access_.pointer, guard_.bytes);
    return copy;
  }

  /// Its rows are 8 elements apart.
  llvm::Value* copy_of_matrix() {
    const uint64_t element = access_.matrix_element_bytes();
    llvm::Value* copy = new_scratch(64 * element);
    for (uint64_t row = 0; row < 8 && !access_.is_write; ++row) {
      copy_within(
          builder_.CreatePtrAdd(copy, builder_.getInt64(row * 8 * element)),
          builder_.CreatePtrAdd(
              *access_.pointer,
              builder_.CreateMul(access_.matrix_pitch(),
                                 builder_.getInt64(row * element))),
          builder_.getInt64(8 * element));
    }
    return copy;
  }

 private:
  /// Whether a part of it can be inside. Kernels do use that part.
  bool may_straddle() const {
    const uint64_t bytes = access_.fixed_bytes().value_or(0);
    const auto* size = llvm::dyn_cast<llvm::ConstantInt>(guard_.size);
    return size == nullptr || !llvm::isPowerOf2_64(bytes) ||
           size->getZExtValue() % bytes != 0 ||
           llvm::computeKnownBits(offset_,
                                  access_.instruction().getDataLayout())
                   .countMinTrailingZeros() < llvm::Log2_64(bytes);
  }

  /// One for each size serves a whole function.
  llvm::Value* new_scratch(uint64_t bytes) {
    llvm::Function& function = *access_.instruction().getFunction();
    const std::string kind = "msl.scratch." + std::to_string(bytes);
    llvm::BasicBlock& entry = function.getEntryBlock();
    for (llvm::Instruction& local :
         llvm::make_range(entry.begin(), entry.getFirstNonPHIOrDbgOrAlloca())) {
      if (local.hasMetadata(kind)) {
        return &local;
      }
    }
    auto* scratch = new llvm::AllocaInst(
        llvm::ArrayType::get(builder_.getInt8Ty(), bytes), 0, nullptr,
        llvm::Align(64), "scratch", entry.begin());
    scratch->setMetadata(kind, llvm::MDNode::get(function.getContext(), {}));
    return scratch;
  }

  void copy_within(llvm::Value* to, llvm::Value* from, llvm::Value* bytes) {
    llvm::Type* pointer = builder_.getPtrTy();
    llvm::Type* number = builder_.getInt64Ty();
    builder_.CreateCall(access_.instruction().getModule()->getOrInsertFunction(
                            "__msl_copy_within", builder_.getVoidTy(), pointer,
                            pointer, number, pointer, number),
                        {to, from, bytes, guard_.start, guard_.size});
  }

  const MemoryAccess& access_;
  const Guard& guard_;
  llvm::Value* offset_;
  llvm::IRBuilder<> builder_;
};

const NamedPass lower_guards_pass("lower-guards", lower_guards);

}  // namespace

bool is_guarded(const MemoryAccess& access) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(access.pointer->get());
  return call != nullptr &&
         call->getCalledOperand()->getName() == operation::guard;
}

Guard remove_guard(const MemoryAccess& access) {
  auto* call = llvm::cast<llvm::CallInst>(access.pointer->get());
  const Guard guard = {call->getOperand(1), call->getOperand(2),
                       call->getOperand(3), call->getOperand(4)};
  access.pointer->set(call->getOperand(0));
  if (call->use_empty()) {
    call->eraseFromParent();
  }
  return guard;
}

llvm::Value* is_within(llvm::IRBuilder<>& builder, const Guard& guard,
                       llvm::Value* offset) {
  llvm::Value* starts = builder.CreateBinaryIntrinsic(
      llvm::Intrinsic::usub_sat,
      builder.CreateAdd(guard.size, builder.getInt64(1)), guard.bytes);
  llvm::Value* fits = builder.CreateICmpULT(offset, starts);
  const auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(guard.bytes);
  return fixed != nullptr && !fixed->isZero()
             ? fits
             : builder.CreateOr(fits, builder.CreateIsNull(guard.bytes));
}

void branch_around(const MemoryAccess& access, const Guard& guard) {
  llvm::Instruction& instruction = access.instruction();
  llvm::IRBuilder<> builder(&instruction);
  llvm::Value* offset = distance(builder, *access.pointer, guard.start);
  llvm::Instruction* within = nullptr;
  llvm::Instruction* outside = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(
      is_within(builder, guard, offset), &instruction, &within, &outside,
      llvm::MDBuilder(builder.getContext()).createLikelyBranchWeights());
  Fallback fallback(access, guard, offset, outside);
  builder.SetInsertPoint(&instruction);
  const auto either = [&](llvm::Value* usual, llvm::Value* otherwise) {
    llvm::PHINode* phi = builder.CreatePHI(usual->getType(), 2);
    phi->addIncoming(usual, within->getParent());
    phi->addIncoming(otherwise, outside->getParent());
    return phi;
  };
  // A call has to be made either way, so it is given a copy.
  if (llvm::Value* pitch = access.matrix_pitch()) {
    access.pointer->set(either(*access.pointer, fallback.copy_of_matrix()));
    instruction.setOperand(access.pointer->getOperandNo() + 1,
                           either(pitch, builder.getInt64(8)));
    return;
  }
  if (llvm::isa<llvm::CallInst>(instruction) &&
      !llvm::isa<llvm::MemIntrinsic>(instruction)) {
    access.pointer->set(either(*access.pointer, fallback.copy_of_value()));
    return;
  }
  if (llvm::Value* otherwise = fallback.result()) {
    llvm::PHINode* result = either(&instruction, otherwise);
    instruction.replaceUsesWithIf(
        result, [&](llvm::Use& use) { return use.getUser() != result; });
  }
  instruction.moveBefore(within->getIterator());
}

void link_guard_runtime(llvm::Module& module) {
  link_runtime(module, "guards/runtime");
  for (const char* name :
       {"__msl_find_object", "__msl_defer_fault", "__msl_copy_within"}) {
    if (llvm::Function* function = module.getFunction(name)) {
      function->setLinkage(llvm::GlobalValue::InternalLinkage);
      function->removeFnAttr("target-cpu");
      function->removeFnAttr("target-features");
    }
  }
}

void lower_guards(llvm::Module& module) {
  for (llvm::Function& function : module) {
    // From the last, since each splits its block and moves all that follows.
    std::vector<MemoryAccess> accesses = accesses_in(function);
    std::ranges::reverse(accesses);
    // A copy's source is guarded within its destination's guard.
    std::ranges::stable_partition(accesses, [](const MemoryAccess& each) {
      return each.is_write &&
             llvm::isa<llvm::MemTransferInst>(each.instruction());
    });
    for (const MemoryAccess& access : accesses) {
      if (is_guarded(access)) {
        branch_around(access, remove_guard(access));
      }
    }
  }
  link_guard_runtime(module);
}

}  // namespace metalloid::compiler
