// Checks every access. One that can only be to a certain private or constant
// variable is compared with its size on the spot, and so most such variables
// can still go into registers. The host hears of every other access, and of the
// variables that those may reach.
//
//   load float, ptr %x.element
//   load float, ptr %own.element
//   =>
//   call void @__check_read(ptr %x.element, i64 4, i32 4, i32 %site)
//   load float, ptr %x.element
//   %safe = call ptr @__check_within(ptr %own.element, i64 4, ptr %own, i64 16,
//                                    i32 %site)
//   load float, ptr %safe

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

// Follows an exposed local, so that a small overrun is in no other variable.
constexpr uint64_t gap_bytes = 256;

enum class Kind : uint8_t {
  read,
  copy,
  write,
  atomic_load,
  atomic_store,
  atomic_update,
};

constexpr std::array<llvm::StringLiteral, 6> hook_names = {
    "read", "copy", "write", "atomic_load", "atomic_store", "atomic_update"};

struct Access {
  llvm::Use* pointer;
  Kind kind;
  llvm::Value* size;
  llvm::Align alignment;

  /// The private or constant variable that it must be to, if any.
  llvm::Value* variable = nullptr;
};

/// See mark_copies().
bool is_users_own(const llvm::LoadInst& load) {
  return load.getDebugLoc() && !load.getDebugLoc().isImplicitCode();
}

/// None unless it is a private or constant variable.
std::optional<uint64_t> size_of(const llvm::Value& object,
                                const llvm::DataLayout& layout) {
  if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&object)) {
    return local->getAllocationSize(layout);
  }
  if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&object)) {
    return layout.getTypeAllocSize(global->getValueType());
  }
  const auto* parameter = llvm::dyn_cast<llvm::Argument>(&object);
  if (parameter != nullptr && parameter->hasByValAttr()) {
    return layout.getTypeAllocSize(parameter->getParamByValType());
  }
  return std::nullopt;
}

/// Whether a pointer to it goes where its origin cannot be followed.
bool escapes(llvm::Value& variable) {
  llvm::SmallSetVector<llvm::Value*, 16> pointers;
  pointers.insert(&variable);
  for (size_t index = 0; index < pointers.size(); ++index) {
    for (const llvm::Use& use : pointers[index]->uses()) {
      llvm::User* user = use.getUser();
      const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      const llvm::Function* callee =
          call != nullptr ? call->getCalledFunction() : nullptr;
      if (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator,
                    llvm::PHINode, llvm::SelectInst>(user)) {
        pointers.insert(user);
      } else if (!llvm::isa<llvm::LoadInst, llvm::ICmpInst>(user) &&
                 !(llvm::isa<llvm::StoreInst>(user) &&
                   use.getOperandNo() == 1) &&
                 !(callee != nullptr && callee->isDeclaration())) {
        return true;
      }
    }
  }
  return false;
}

class Checker {
 public:
  explicit Checker(llvm::Module& module)
      : module_(module), layout_(module.getDataLayout()) {}

  void run() {
    for (llvm::CallInst* call : calls_of(module_, "__check_keep")) {
      call->eraseFromParent();
    }
    for (llvm::CallInst* call : calls_of(module_, "__check_declare")) {
      unwritten_.insert(llvm::getUnderlyingObject(call->getArgOperand(0), 0));
    }
    for (llvm::Instruction* instruction : instructions_of(module_)) {
      gather(*instruction);
    }
    for (llvm::Function& function : module_) {
      for (llvm::Argument& parameter : function.args()) {
        note_if_exposed(parameter);
      }
    }
    for (llvm::GlobalVariable& global : module_.globals()) {
      if (!global.getName().starts_with(hook_prefix)) {
        note_if_exposed(global);
      }
    }
    for (const Access& access : accesses_) {
      check(access);
    }
    for (llvm::Value* variable : exposed_) {
      expose(*variable);
    }
  }

 private:
  void note_if_exposed(llvm::Value& object) {
    if (size_of(object, layout_) && escapes(object)) {
      exposed_.insert(&object);
    }
  }

  void gather(llvm::Instruction& instruction) {
    const auto add_value = [&](unsigned operand, Kind kind, llvm::Type* type,
                               llvm::Align alignment) {
      add({&instruction.getOperandUse(operand), kind,
           llvm::ConstantInt::get(layout_.getIntPtrType(type->getContext()),
                                  layout_.getTypeStoreSize(type)),
           alignment});
    };
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      add_value(0,
                load->isAtomic()      ? Kind::atomic_load
                : is_users_own(*load) ? Kind::read
                                      : Kind::copy,
                load->getType(), load->getAlign());
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      add_value(1, store->isAtomic() ? Kind::atomic_store : Kind::write,
                store->getValueOperand()->getType(), store->getAlign());
    } else if (auto* update =
                   llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
      add_value(0,
                update->getOperation() == llvm::AtomicRMWInst::Xchg &&
                        update->use_empty()
                    ? Kind::atomic_store
                    : Kind::atomic_update,
                update->getType(), update->getAlign());
    } else if (auto* swap =
                   llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
      add_value(0, Kind::atomic_update, swap->getNewValOperand()->getType(),
                swap->getAlign());
    } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      gather_block(*fill);
    } else if (instruction.isLifetimeStartOrEnd()) {
      // With these, two variables could have one address.
      instruction.eraseFromParent();
    } else if (llvm::isa<llvm::AllocaInst>(instruction)) {
      note_if_exposed(instruction);
    }
  }

  void gather_block(llvm::MemIntrinsic& fill) {
    if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&fill)) {
      const bool stays_private = llvm::isa<llvm::AllocaInst>(
          llvm::getUnderlyingObject(copy->getRawDest(), 0));
      add({&copy->getRawSourceUse(), stays_private ? Kind::copy : Kind::read,
           copy->getLength(), copy->getSourceAlign().valueOrOne()});
    }
    add({&fill.getRawDestUse(), Kind::write, fill.getLength(),
         fill.getDestAlign().valueOrOne()});
  }

  void add(Access access) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(access.pointer->get(), objects, nullptr, 0);
    for (const llvm::Value* object : objects) {
      auto* variable = const_cast<llvm::Value*>(object);
      if (!size_of(*variable, layout_)) {
        continue;
      }
      if (objects.size() == 1) {
        access.variable = variable;
      } else {
        exposed_.insert(variable);
      }
    }
    accesses_.push_back(access);
  }

  bool is_surely_within(const Access& access, uint64_t limit) const {
    llvm::APInt offset(64, 0);
    const auto* size = llvm::dyn_cast<llvm::ConstantInt>(access.size);
    return access.pointer->get()->stripAndAccumulateConstantOffsets(
               layout_, offset, true) == access.variable &&
           size != nullptr && offset.ule(limit) &&
           size->getZExtValue() <= limit - offset.getZExtValue();
  }

  void check(const Access& access) {
    HookBuilder builder(
        llvm::cast<llvm::Instruction>(access.pointer->getUser()));
    llvm::Value* pointer =
        builder.CreateAddrSpaceCast(access.pointer->get(), builder.getPtrTy());
    llvm::Value* size = builder.wide(access.size);
    if (access.variable == nullptr) {
      // A member has the alignment of its struct, but needs only its own.
      const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(size);
      const uint64_t alignment = std::min<uint64_t>(
          {access.alignment.value(), 16,
           bytes != nullptr ? llvm::PowerOf2Ceil(bytes->getZExtValue()) : 1});
      builder.hook(
          hook_names.at(static_cast<size_t>(access.kind)),
          {pointer, size, builder.getInt32(static_cast<uint32_t>(alignment)),
           builder.site()});
      return;
    }
    const uint64_t limit = size_of(*access.variable, layout_).value_or(0);
    if (!is_surely_within(access, limit)) {
      pointer = builder.hook("within",
                             {pointer, size, access.variable,
                              builder.getInt64(limit), builder.site()},
                             builder.getPtrTy());
      access.pointer->set(pointer);
    }
    if (!unwritten_.contains(access.variable)) {
      return;
    }
    if (access.kind == Kind::write || access.kind == Kind::atomic_store) {
      builder.hook("write_local", {pointer, size});
    } else {
      builder.hook(
          "read_local",
          {pointer, size, builder.getInt32(access.kind == Kind::copy ? 0 : 1),
           builder.site()});
    }
  }

  void expose(llvm::Value& variable) {
    const uint64_t size = size_of(variable, layout_).value_or(0);
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&variable);
    auto* parameter = llvm::dyn_cast<llvm::Argument>(&variable);
    llvm::Function* function = local != nullptr ? local->getFunction()
                               : parameter != nullptr
                                   ? parameter->getParent()
                                   : module_.getFunction(kernel_symbol);
    llvm::BasicBlock& start = function->getEntryBlock();
    if (local != nullptr) {
      local->moveBefore(start, start.begin());
      local->setAllocatedType(llvm::ArrayType::get(
          llvm::Type::getInt8Ty(module_.getContext()), size + gap_bytes));
    }
    HookBuilder builder(&*start.getFirstNonPHIOrDbgOrAlloca());
    builder.report(builder.getTrue(), __rt::Event::expose,
                   builder.CreatePtrToInt(&variable, builder.getInt64Ty()),
                   builder.getInt64(size));
  }

  llvm::Module& module_;
  const llvm::DataLayout& layout_;
  std::vector<Access> accesses_;
  llvm::SmallPtrSet<const llvm::Value*, 16> unwritten_;
  llvm::SetVector<llvm::Value*> exposed_;
};

const NamedPass check_accesses_pass("check-accesses", check_accesses);

}  // namespace

void check_accesses(llvm::Module& module) { Checker(module).run(); }

}  // namespace metalloid::compiler::check
