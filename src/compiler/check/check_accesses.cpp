// Checks every access against the bounds that its pointer was made with. For a
// whole buffer or threadgroup variable the host does that, as it looks for
// races. Any other is compared on the spot, and led elsewhere if it is outside.
// The host does not hear of one that can only be to a thread's own memory.
//
//   load float, ptr %y.element
//   load float, ptr %own.element
//   =>
//   call i32 @__check_read(ptr %y.element, i64 4, i32 4, i32 %row, i32 %site)
//   load float, ptr %y.element
//   %safe = call ptr @__check_within(ptr %own.element, i64 4, i32 0, ptr %own,
//                                    i64 16, i32 0, i32 %site)
//   load float, ptr %safe, !check.own

#include <llvm/IR/IntrinsicInst.h>

#include <bit>

#include "compiler/check/bounds.h"
#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

class AccessChecker {
 public:
  explicit AccessChecker(llvm::Module& module)
      : module_(module), layout_(module.getDataLayout()), finder_(module) {}

  void run() {
    const std::vector<llvm::Instruction*> all = instructions_of(module_);
    loads_pointers_ = llvm::any_of(all, [](const llvm::Instruction* each) {
      return llvm::isa<llvm::LoadInst>(each) && each->getType()->isPointerTy();
    });
    for (llvm::Instruction* instruction : all) {
      check(*instruction);
    }
    remove_marks(module_, part_mark);
  }

 private:
  /// An access that is within its bounds, unless `row` is the host's to check.
  struct Target {
    llvm::Value* address;
    llvm::Value* size;
    llvm::Value* row;
    Origins origins;
  };

  bool is_surely_within(llvm::Value* address, llvm::Value* size,
                        const PointerBounds& bounds) const {
    const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(size);
    const auto* limit = llvm::dyn_cast<llvm::ConstantInt>(bounds.size);
    if (bytes == nullptr || limit == nullptr || limit->isMinusOne()) {
      return limit != nullptr && limit->isMinusOne();
    }
    llvm::APInt offset(64, 0);
    while (address != bounds.start) {
      auto* step = llvm::dyn_cast<llvm::GEPOperator>(address);
      if (step != nullptr ? !step->accumulateConstantOffset(layout_, offset)
                          : !is_call_of(*address, part_mark)) {
        return false;
      }
      address = llvm::cast<llvm::User>(address)->getOperand(0);
    }
    return offset.ule(limit->getValue()) &&
           bytes->getZExtValue() <= (limit->getValue() - offset).getZExtValue();
  }

  Target confine(HookBuilder& builder, llvm::Use& pointer, llvm::Value* size,
                 bool is_write) {
    const Origins origins = finder_.origins_of(pointer);
    const PointerBounds bounds = finder_.bounds_of(pointer);
    llvm::Value* address =
        builder.CreateAddrSpaceCast(pointer, builder.getPtrTy());
    size = builder.wide(size);
    if (origins.is_whole_row()) {
      return {address, size, bounds.row, origins};
    }
    if (!is_surely_within(address, size, bounds)) {
      address =
          builder.hook("within",
                       {address, size, builder.getInt32(is_write ? 1 : 0),
                        bounds.start, bounds.size, bounds.row, builder.site()},
                       builder.getPtrTy());
      pointer.set(address);
    }
    return {address, size, builder.getInt32(0), origins};
  }

  Target confine(HookBuilder& builder, llvm::Use& pointer, llvm::Type* type,
                 bool is_write) {
    return confine(builder, pointer,
                   builder.getInt64(layout_.getTypeStoreSize(type)), is_write);
  }

  /// A member has the alignment of its struct, but needs only its own.
  static llvm::SmallVector<llvm::Value*, 6> operands_for(
      HookBuilder& builder, const Target& target, llvm::MaybeAlign promised) {
    const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(target.size);
    const uint64_t alignment = std::min<uint64_t>(
        {promised.valueOrOne().value(), 16,
         bytes != nullptr ? std::bit_ceil(bytes->getZExtValue()) : 1});
    return {target.address, target.size,
            builder.getInt32(static_cast<uint32_t>(alignment)), target.row,
            builder.site()};
  }

  void check_load(llvm::LoadInst& load) {
    HookBuilder builder(&load);
    const Target target =
        confine(builder, load.getOperandUse(0), load.getType(), false);
    const Origins& origins = target.origins;
    if (origins.is_own()) {
      set_number(load, own_metadata, 1);
    } else if (origins.is_whole_row() && !origins.has_shared) {
      builder.hook("read_const",
                   operands_for(builder, target, load.getAlign()));
    } else if (!origins.is_table()) {
      builder.hook("read", operands_for(builder, target, load.getAlign()),
                   builder.getInt32Ty());
    }
  }

  void check_store(llvm::StoreInst& store) {
    HookBuilder builder(&store);
    llvm::Value* value = store.getValueOperand();
    const Target target =
        confine(builder, store.getOperandUse(1), value->getType(), true);
    if (loads_pointers_ && value->getType() == builder.getPtrTy()) {
      const PointerBounds bounds = finder_.bounds_of(value);
      builder.hook("remember", {target.address, value, bounds.start,
                                bounds.size, bounds.row});
    }
    if (target.origins.is_own()) {
      set_number(store, own_metadata, 1);
      return;
    }
    auto operands = operands_for(builder, target, store.getAlign());
    operands.push_back(builder.getInt32(0));
    builder.hook("write", operands);
  }

  void check_atomic(llvm::Instruction& operation, uint32_t flags) {
    HookBuilder builder(&operation);
    const bool is_store = llvm::isa<llvm::StoreInst>(operation);
    auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&operation);
    llvm::Value* value = swap != nullptr ? swap->getCompareOperand()
                         : is_store      ? operation.getOperand(0)
                                         : &operation;
    const Target target =
        confine(builder, operation.getOperandUse(is_store ? 1 : 0),
                value->getType(), (flags & __rt::atomic_writes) != 0);
    builder.hook("atomic",
                 {target.address, target.size, builder.getInt32(flags),
                  target.row, builder.site(),
                  swap != nullptr ? builder.wide(value) : builder.getInt64(0)},
                 builder.getInt32Ty());
  }

  void check_block(llvm::MemIntrinsic& block) {
    HookBuilder builder(&block);
    auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&block);
    if (copy != nullptr) {
      const Target source =
          confine(builder, copy->getRawSourceUse(), copy->getLength(), false);
      builder.hook("hold",
                   operands_for(builder, source, copy->getSourceAlign()));
    }
    auto operands = operands_for(
        builder,
        confine(builder, block.getRawDestUse(), block.getLength(), true),
        block.getDestAlign());
    if (copy == nullptr) {
      operands.push_back(builder.getInt32(0));
    }
    builder.hook(copy != nullptr ? "copy" : "fill", operands);
  }

  void check(llvm::Instruction& instruction) {
    if (const auto flags = number_of(instruction, atomic_metadata)) {
      check_atomic(instruction, *flags);
    } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      check_load(*load);
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      check_store(*store);
    } else if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      check_block(*block);
    } else if (is_call_of(instruction, "__msl_fault")) {
      HookBuilder builder(&instruction);
      builder.report(builder.getTrue(), __rt::Event::overrun);
      instruction.eraseFromParent();
    } else if (instruction.isLifetimeStartOrEnd()) {
      instruction.eraseFromParent();
    }
  }

  llvm::Module& module_;
  const llvm::DataLayout& layout_;
  BoundsFinder finder_;
  bool loads_pointers_ = false;
};

const NamedPass check_accesses_pass("check-accesses", check_accesses);

}  // namespace

void check_accesses(llvm::Module& module) { AccessChecker(module).run(); }

}  // namespace metalloid::compiler::check
