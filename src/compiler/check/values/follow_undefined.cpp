// Follows undefined bits to where they matter: a store to a buffer, an address
// or a branch. They come from locals with no value, from memory that nothing
// wrote and from lanes that are not there, and go through arithmetic, memory
// and collectives. A branch that only chooses among values passes them on too.
// The method is MemorySanitizer's (Stepanov and Serebryany, CGO 2015).
//
//   %tag = call i32 @__check_read(ptr %s, ...)
//   %v = load float, ptr %s
//   %w = select i1 %keep, float %v, float 0.0
//   call void @__check_write(ptr %y, ..., i32 0)
//   store float %w, ptr %y
//   =>
//   %w.tag = select i1 %keep, i32 %tag, i32 0
//   call void @__check_write(ptr %y, ..., i32 %w.tag)

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/check/passes.h"
#include "compiler/check/source/mark_source.h"
#include "compiler/check/values/choices.h"
#include "compiler/check/values/shadows.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

constexpr llvm::StringLiteral undefined_marker = "__check_undefined";

llvm::StringRef callee_of(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast_or_null<llvm::CallInst>(value);
  return call != nullptr ? call->getCalledOperand()->getName() : "";
}

/// The call by which the host hears of an access, if it is one of this hook.
llvm::CallInst* hook_before(llvm::Instruction& access, llvm::StringRef name) {
  return callee_of(access.getPrevNode()) == name
             ? llvm::cast<llvm::CallInst>(access.getPrevNode())
             : nullptr;
}

/// The operands of a collective that hold the lanes' values.
llvm::SmallVector<unsigned, 3> exchanged_by(llvm::StringRef name) {
  if (name.starts_with("__msl_shuffle")) {
    return {1, 2};
  }
  if (name.starts_with("__msl_reduce_")) {
    return {3};
  }
  if (name.starts_with("__msl_scan_")) {
    return {3, 4};
  }
  if (name == "__msl_matrix_product") {
    return {1, 2, 3};
  }
  if (name == operation::ballot || name.starts_with("__msl_matrix_store")) {
    return {1};
  }
  return {};
}

bool is_source(llvm::Instruction& instruction) {
  if (llvm::isa<llvm::LoadInst>(instruction)) {
    return number_of(instruction, own_metadata) ||
           hook_before(instruction, "__check_read") != nullptr ||
           hook_before(instruction, "__check_atomic") != nullptr;
  }
  const llvm::StringRef name = callee_of(&instruction);
  if (name == llvm::StringRef(lane_mark)) {
    const auto* lane =
        llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(0));
    return lane == nullptr ||
           lane->uge(llvm::cast<llvm::ConstantInt>(instruction.getOperand(1))
                         ->getZExtValue());
  }
  return name == undefined_marker || name.starts_with("__msl_shuffle") ||
         (is_matrix_operation(name) && !instruction.getType()->isVoidTy());
}

bool passes_undefined(const llvm::Instruction& instruction) {
  const llvm::StringRef name = callee_of(&instruction);
  return !instruction.getType()->isVoidTy() && !instruction.isAtomic() &&
         !llvm::isa<llvm::LoadInst>(instruction) && name != operation::agree &&
         (!name.starts_with(hook_prefix) || name == llvm::StringRef(lane_mark));
}

class UndefinedFollower {
 public:
  explicit UndefinedFollower(llvm::Function& function)
      : function_(function), layout_(function.getDataLayout()) {}

  void run() {
    std::vector<llvm::Instruction*> all;
    for (llvm::BasicBlock* block :
         llvm::ReversePostOrderTraversal<llvm::Function*>(&function_)) {
      for (llvm::Instruction& instruction : *block) {
        all.push_back(&instruction);
        if (is_source(instruction)) {
          followed_.insert(&instruction);
        }
      }
    }
    find_followed();
    find_unused();
    for (llvm::Instruction* instruction : all) {
      check_operands(*instruction);
      if (followed_.contains(instruction)) {
        shadows_.set(instruction, make_shadow(*instruction));
      }
    }
    for (const auto& [phi, own] : phis_) {
      for (const llvm::Use& use : phi->incoming_values()) {
        const Shadow shadow = shadows_.of(use);
        llvm::BasicBlock* from = phi->getIncomingBlock(use);
        llvm::cast<llvm::PHINode>(own.mask)->addIncoming(shadow.mask, from);
        llvm::cast<llvm::PHINode>(own.tag)->addIncoming(shadow.tag, from);
      }
    }
    llvm::DominatorTree tree(function_);
    llvm::PromoteMemToReg(llvm::to_vector(llvm::make_second_range(doubts_)),
                          tree);
  }

 private:
  void find_followed() {
    const llvm::PostDominatorTree tree(function_);
    for (size_t next = 0; next < followed_.size(); ++next) {
      for (llvm::User* user : followed_[next]->users()) {
        auto* later = llvm::cast<llvm::Instruction>(user);
        if (passes_undefined(*later)) {
          followed_.insert(later);
        } else if (later->isTerminator()) {
          if (auto choice = choice_at(*later, tree)) {
            followed_.insert_range(choice->results);
            choices_[later] = std::move(*choice);
          }
        }
      }
    }
    for (const auto& [branch, choice] : choices_) {
      llvm::for_each(choice.results,
                     [&](llvm::PHINode* phi) { add_doubt(phi); });
    }
  }

  /// A variable for the tag of the branches that have chosen the phi's value.
  void add_doubt(llvm::PHINode* phi) {
    if (!doubts_.contains(phi)) {
      llvm::IRBuilder<> builder(&function_.getEntryBlock().front());
      doubts_[phi] = builder.CreateAlloca(builder.getInt32Ty());
      builder.CreateStore(builder.getInt32(0), doubts_[phi]);
    }
  }

  void find_unused() {
    llvm::SetVector<llvm::Value*> unused;
    for (llvm::Instruction* each : followed_) {
      if (callee_of(each) == undefined_marker) {
        unused.insert(each);
      }
    }
    for (size_t next = 0; next < unused.size(); ++next) {
      shadows_.note_unused(unused[next]);
      for (llvm::User* user : unused[next]->users()) {
        if (Shadows::only_moves(*llvm::cast<llvm::Instruction>(user))) {
          unused.insert(user);
        }
      }
    }
  }

  void use(HookBuilder& builder, llvm::Value* value, __rt::Use use) {
    if (shadows_.has(value)) {
      llvm::Value* tag = shadows_.of(value).tag;
      builder.report(builder.CreateIsNotNull(tag), __rt::Event::undefined_use,
                     tag, nullptr, static_cast<char>(use));
    }
  }

  llvm::Value* size_of(HookBuilder& builder, llvm::Type* type) const {
    return builder.getInt64(layout_.getTypeStoreSize(type));
  }

  static llvm::Value* own_mask(HookBuilder& builder, llvm::Value* address) {
    return builder.CreatePtrAdd(address, builder.getInt64(__rt::mask_distance));
  }

  void follow_store(llvm::StoreInst& store) {
    llvm::Value* value = store.getValueOperand();
    const Shadow shadow = shadows_.of(value);
    if (number_of(store, own_metadata)) {
      HookBuilder builder(&store);
      llvm::Value* address = store.getPointerOperand();
      builder.CreateStore(shadow.mask, own_mask(builder, address));
      if (shadows_.has(value)) {
        builder.hook("set_tag",
                     {address, size_of(builder, value->getType()), shadow.tag});
      }
    } else if (shadows_.has(value) &&
               layout_.getTypeStoreSize(value->getType()) <=
                   __rt::max_mask_bytes) {
      llvm::CallInst* write = hook_before(store, "__check_write");
      HookBuilder builder(write);
      builder.CreateStore(shadow.mask,
                          builder.hook("write_mask", {}, builder.getPtrTy()));
      write->setArgOperand(write->arg_size() - 1, shadow.tag);
    }
  }

  void follow_branch(llvm::Instruction& branch) {
    HookBuilder builder(&branch);
    llvm::Value* condition = branch.getOperand(0);
    const auto choice = choices_.find(&branch);
    if (choice == choices_.end()) {
      return use(builder, condition, __rt::Use::branch);
    }
    llvm::Value* tag = shadows_.used_tag(builder, condition);
    for (llvm::PHINode* result : choice->second.results) {
      llvm::Value* slot = doubts_[result];
      builder.CreateStore(
          Shadows::either(builder,
                          builder.CreateLoad(builder.getInt32Ty(), slot), tag),
          slot);
    }
  }

  void send(llvm::CallInst& collective, llvm::ArrayRef<unsigned> exchanged) {
    HookBuilder builder(&collective);
    std::array<llvm::Value*, 4> operands = {
        builder.getInt64(0), builder.getInt64(0), builder.getInt64(0),
        builder.getInt32(0)};
    for (const auto [place, index] : llvm::enumerate(exchanged)) {
      llvm::Value* value = collective.getArgOperand(index);
      llvm::Value* mask = shadows_.of(value).mask;
      operands.at(place) = builder.wide(builder.CreateBitCast(
          mask, builder.getIntNTy(static_cast<unsigned>(
                    layout_.getTypeSizeInBits(mask->getType())))));
      operands[3] = Shadows::either(builder, operands[3],
                                    shadows_.used_tag(builder, value));
    }
    if (!llvm::isa<llvm::Constant>(operands[3])) {
      builder.hook("send", operands);
    }
  }

  void check_call(llvm::CallInst& call) {
    HookBuilder builder(&call);
    const llvm::StringRef name = callee_of(&call);
    if (name == "__check_report") {
      // What is worked out from undefined values is no fault of its own.
      llvm::Value* holds = call.getArgOperand(0);
      if (shadows_.has(holds)) {
        call.setArgOperand(0, builder.CreateSelect(
                                  builder.CreateIsNull(shadows_.of(holds).tag),
                                  holds, builder.getInt32(0)));
      }
    } else if (llvm::is_contained<llvm::StringRef>(
                   {"__check_within", "__check_read", "__check_read_const",
                    "__check_write", "__check_fill", "__check_atomic",
                    "__check_hold", "__check_copy"},
                   name)) {
      use(builder, call.getArgOperand(0), __rt::Use::address);
      use(builder, call.getArgOperand(1), __rt::Use::address);
    } else if (auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&call)) {
      llvm::CallInst* hook = hook_before(call, "__check_fill");
      hook->setArgOperand(hook->arg_size() - 1,
                          shadows_.of(fill->getValue()).tag);
    } else if (name.starts_with("__msl_")) {
      const llvm::SmallVector<unsigned, 3> exchanged = exchanged_by(name);
      for (unsigned index = 1; index < call.arg_size(); ++index) {
        if (is_matrix_operation(name) &&
            !llvm::is_contained(exchanged, index)) {
          use(builder, call.getArgOperand(index), __rt::Use::address);
        }
      }
      send(call, exchanged);
    }
  }

  void check_operands(llvm::Instruction& instruction) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      check_call(*call);
    } else if (instruction.isAtomic()) {
      HookBuilder builder(&instruction);
      for (llvm::Value* operand : instruction.operands()) {
        if (!operand->getType()->isPointerTy()) {
          use(builder, operand, __rt::Use::store);
        }
      }
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      follow_store(*store);
    } else if (instruction.isTerminator() &&
               instruction.getNumSuccessors() > 1 &&
               shadows_.has(instruction.getOperand(0))) {
      follow_branch(instruction);
    }
  }

  Shadow loaded(HookBuilder& builder, llvm::LoadInst& load) {
    llvm::Type* type = Shadows::mask_type(load.getType());
    llvm::Value* address = load.getPointerOperand();
    if (number_of(load, own_metadata)) {
      llvm::Value* mask = builder.CreateLoad(type, own_mask(builder, address));
      return {mask,
              builder.hook("find_tag",
                           {builder.CreateZExt(Shadows::has_any(builder, mask),
                                               builder.getInt32Ty()),
                            address, size_of(builder, type), builder.site()},
                           builder.getInt32Ty())};
    }
    llvm::Value* tag = load.getPrevNode();
    if (layout_.getTypeStoreSize(type) > __rt::max_mask_bytes) {
      return Shadows::whole(builder, type, tag);
    }
    return {builder.CreateSelect(
                builder.CreateIsNull(tag), llvm::Constant::getNullValue(type),
                builder.CreateLoad(
                    type, builder.hook("read_mask", {}, builder.getPtrTy()))),
            tag};
  }

  Shadow merged(llvm::PHINode& phi) {
    HookBuilder builder(&phi);
    const unsigned count = phi.getNumIncomingValues();
    const Shadow shadow = {
        builder.CreatePHI(Shadows::mask_type(phi.getType()), count),
        builder.CreatePHI(builder.getInt32Ty(), count)};
    phis_.emplace_back(&phi, shadow);
    llvm::Value* slot = doubts_.lookup(&phi);
    if (slot == nullptr) {
      return shadow;
    }
    builder.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
    llvm::Value* doubt = builder.CreateLoad(builder.getInt32Ty(), slot);
    builder.CreateStore(builder.getInt32(0), slot);
    return Shadows::spoilt(builder, shadow, doubt);
  }

  Shadow make_shadow(llvm::Instruction& instruction) {
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
      return merged(*phi);
    }
    HookBuilder builder(&instruction);
    builder.move_after(instruction);
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      return loaded(builder, *load);
    }
    const llvm::StringRef name = callee_of(&instruction);
    llvm::Type* type = instruction.getType();
    if (name == undefined_marker) {
      const uint64_t row =
          llvm::cast<llvm::ConstantInt>(instruction.getOperand(0))
              ->getLimitedValue((1U << __rt::tag_row_bits) - 1);
      return {builder.getInt8(0xff),
              builder.getInt32(static_cast<uint32_t>(row))};
    }
    if (name == llvm::StringRef(lane_mark)) {
      llvm::Value* lane = instruction.getOperand(0);
      return Shadows::spoilt(
          builder, shadows_.of(lane),
          builder.hook("missing_lane",
                       {builder.CreateZExt(lane, builder.getInt32Ty()),
                        builder.CreateTrunc(instruction.getOperand(1),
                                            builder.getInt32Ty()),
                        builder.site()},
                       builder.getInt32Ty()));
    }
    if (!is_simd_operation(name)) {
      return shadows_.derive(builder, instruction);
    }
    llvm::Value* mask = builder.CreateTrunc(
        builder.hook("received_mask", {}, builder.getInt64Ty()),
        builder.getIntNTy(
            static_cast<unsigned>(layout_.getTypeSizeInBits(type))));
    return {builder.CreateBitCast(mask, Shadows::mask_type(type)),
            builder.hook("received_tag", {}, builder.getInt32Ty())};
  }

  llvm::Function& function_;
  const llvm::DataLayout& layout_;
  llvm::SetVector<llvm::Instruction*> followed_;
  llvm::MapVector<llvm::Instruction*, Choice> choices_;
  llvm::MapVector<llvm::PHINode*, llvm::AllocaInst*> doubts_;
  std::vector<std::pair<llvm::PHINode*, Shadow>> phis_;
  Shadows shadows_;
};

const NamedPass follow_undefined_pass("follow-undefined", follow_undefined);

}  // namespace

void follow_undefined(llvm::Module& module) {
  for (llvm::Function* function : definitions_of(module)) {
    UndefinedFollower(*function).run();
  }
  remove_marks(module, lane_mark);
  for (llvm::CallInst* marker : calls_of(module, undefined_marker)) {
    marker->replaceAllUsesWith(llvm::Constant::getNullValue(marker->getType()));
    marker->eraseFromParent();
  }
}

}  // namespace metalloid::compiler::check
