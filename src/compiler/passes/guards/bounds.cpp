#include "compiler/passes/guards/bounds.h"

#include <llvm/IR/InstIterator.h>

#include "compiler/passes/guards/sites.h"
#include "prelude/entry/faults.h"
#include "prelude/guards/scope.h"

namespace metalloid::compiler {
namespace {

// A scope starts with its outer one, the faults and a count, and each object
// has a start, a size and a name.
constexpr uint64_t scope_words = 3;
constexpr uint64_t object_words = 3;

llvm::Value* word_of(llvm::IRBuilder<>& builder, llvm::Value* record,
                     uint64_t index) {
  return builder.CreateConstGEP1_64(builder.getInt64Ty(), record, index);
}

llvm::Value* as_flat(llvm::IRBuilder<>& builder, llvm::Value* pointer) {
  return builder.CreatePointerBitCastOrAddrSpaceCast(pointer,
                                                     builder.getPtrTy());
}

/// Where code that needs just this value goes.
llvm::BasicBlock::iterator just_after(llvm::Value& value,
                                      llvm::Function& function) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
  if (instruction == nullptr) {
    return function.getEntryBlock().begin();
  }
  return llvm::isa<llvm::PHINode>(value)
             ? instruction->getParent()->getFirstInsertionPt()
             : std::next(instruction->getIterator());
}

llvm::FunctionType* with_scope(const llvm::FunctionType& type) {
  llvm::SmallVector<llvm::Type*> types(type.params());
  types.push_back(llvm::PointerType::get(type.getContext(), 0));
  return llvm::FunctionType::get(type.getReturnType(), types, false);
}

void pass_scope(llvm::CallInst& call) {
  llvm::IRBuilder<> builder(&call);
  llvm::SmallVector<llvm::Value*> arguments(call.args());
  arguments.push_back(llvm::PoisonValue::get(builder.getPtrTy()));
  llvm::CallInst* longer = builder.CreateCall(
      with_scope(*call.getFunctionType()), call.getCalledOperand(), arguments);
  longer->setCallingConv(call.getCallingConv());
  longer->setAttributes(call.getAttributes().removeFnAttribute(
      call.getContext(), llvm::Attribute::Memory));
  call.replaceAllUsesWith(longer);
  call.eraseFromParent();
}

void accept_scope(llvm::Function& function) {
  llvm::Function* longer =
      llvm::Function::Create(with_scope(*function.getFunctionType()),
                             function.getLinkage(), "", function.getParent());
  longer->copyAttributesFrom(&function);
  longer->removeFnAttr(llvm::Attribute::Memory);
  longer->copyMetadata(&function, 0);
  longer->takeName(&function);
  longer->splice(longer->end(), &function);
  for (llvm::Argument& argument : function.args()) {
    argument.replaceAllUsesWith(longer->getArg(argument.getArgNo()));
  }
  function.replaceAllUsesWith(longer);
  function.eraseFromParent();
}

}  // namespace

std::optional<size_t> BoundsBuilder::parameter_of(
    const llvm::Value& origin) const {
  const auto found = llvm::find(parameters_, &origin);
  return found != parameters_.end()
             ? std::optional<size_t>(found - parameters_.begin())
             : std::nullopt;
}

bool BoundsBuilder::is_hidden(const llvm::Value& origin) const {
  return !parameter_of(origin) &&
         !size_of_object(origin, function_.getDataLayout());
}

void BoundsBuilder::open_scope(llvm::ArrayRef<llvm::Value*> objects,
                               bool moves_hidden_pointers) {
  if (outer_ != nullptr && objects.empty()) {
    scope_ = outer_;
    return;
  }
  llvm::BasicBlock& entry = function_.getEntryBlock();
  llvm::SmallVector<Bounds> listed;
  llvm::Instruction* start = &*entry.getFirstNonPHIOrDbgOrAlloca();
  for (llvm::Value* object : objects) {
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(object)) {
      local->moveBefore(entry, entry.begin());
    }
    const bool is_whole = !moves_hidden_pointers && !is_lost_at_offset(*object);
    listed.push_back(bounds_of(object));
    listed.back()[2] = llvm::ConstantInt::get(
        listed.back()[2]->getType(),
        llvm::cast<llvm::ConstantInt>(listed.back()[2])->getZExtValue() |
            (is_whole ? __rt::lost_whole_flag : 0));
  }
  llvm::IRBuilder<> builder(&entry, entry.begin());
  const auto new_words = [&](uint64_t count) {
    return builder.CreateAlloca(
        llvm::ArrayType::get(builder.getInt64Ty(), count));
  };
  scope_ = new_words(scope_words + object_words * objects.size());
  if (outer_ == nullptr) {
    faults_ = new_words(sizeof(__rt::Faults) / 8);
  }
  builder.SetInsertPoint(start);
  llvm::SmallVector<llvm::Value*> words;
  if (outer_ == nullptr) {
    builder.CreateMemSet(faults_, builder.getInt8(0), sizeof(__rt::Faults),
                         llvm::Align(8));
    words = {builder.getInt64(0), faults_};
  } else {
    words = {outer_, builder.CreateLoad(builder.getPtrTy(),
                                        word_of(builder, outer_, 1))};
  }
  words.push_back(builder.getInt64(objects.size()));
  for (const Bounds& bounds : listed) {
    llvm::append_range(words, bounds);
  }
  for (const auto [index, word] : llvm::enumerate(words)) {
    builder.CreateStore(word, word_of(builder, scope_, index));
  }
  scope_end_ = start;
}

BoundsBuilder::Bounds BoundsBuilder::bounds_of_object(llvm::Value& object) {
  llvm::IRBuilder<> builder(&*just_after(object, function_));
  builder.SetCurrentDebugLocation({});
  const std::optional<size_t> parameter = parameter_of(object);
  if (!parameter) {
    return {as_flat(builder, &object),
            builder.getInt64(
                size_of_object(object, function_.getDataLayout()).value_or(0)),
            builder.getInt64(name_of_object(object))};
  }
  const auto ask = [&](llvm::StringRef name) {
    llvm::FunctionCallee callee = function_.getParent()->getOrInsertFunction(
        name, builder.getInt64Ty(), builder.getInt32Ty());
    auto& declaration = *llvm::cast<llvm::Function>(callee.getCallee());
    declaration.setDoesNotAccessMemory();
    declaration.setDoesNotThrow();
    declaration.setWillReturn();
    declaration.setSpeculatable();
    return builder.CreateCall(callee, builder.getInt32(*parameter));
  };
  return {builder.CreatePtrAdd(&object,
                               builder.CreateNeg(ask(operation::array_lead))),
          ask(operation::array_size),
          builder.getInt64(__rt::GuardSite::naming(
              __rt::GuardSite::Object::parameter, *parameter))};
}

BoundsBuilder::Bounds BoundsBuilder::look_up(llvm::IRBuilder<>& builder,
                                             llvm::Value* origin,
                                             llvm::Value* address,
                                             llvm::Value* bytes) {
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Type* number = builder.getInt64Ty();
  llvm::Value* object = builder.CreateCall(
      function_.getParent()->getOrInsertFunction(
          "__msl_find_object", pointer, pointer, pointer, pointer, number),
      {scope_, as_flat(builder, origin), as_flat(builder, address), bytes});
  return {
      builder.CreateLoad(pointer, object),
      builder.CreateLoad(number, word_of(builder, object, 1)),
      builder.CreateAnd(builder.CreateLoad(number, word_of(builder, object, 2)),
                        ~__rt::lost_whole_flag)};
}

BoundsBuilder::Bounds BoundsBuilder::merge(llvm::PHINode& phi) {
  llvm::IRBuilder<> builder(&phi);
  const Bounds merged = {builder.CreatePHI(builder.getPtrTy(), 2),
                         builder.CreatePHI(builder.getInt64Ty(), 2),
                         builder.CreatePHI(builder.getInt64Ty(), 2)};
  known_[&phi] = merged;
  for (const llvm::Use& incoming : phi.incoming_values()) {
    const Bounds given = bounds_of(incoming);
    for (const auto [part, value] : llvm::zip(merged, given)) {
      llvm::cast<llvm::PHINode>(part)->addIncoming(
          value, phi.getIncomingBlock(incoming));
    }
  }
  return merged;
}

BoundsBuilder::Bounds BoundsBuilder::bounds_of(llvm::Value* pointer) {
  llvm::Value* base = base_of(pointer);
  if (const auto found = known_.find(base); found != known_.end()) {
    return found->second;
  }
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(base)) {
    return merge(*phi);
  }
  if (!is_hidden(*base)) {
    return known_[base] = bounds_of_object(*base);
  }
  const bool is_computed = llvm::isa<llvm::Instruction>(base);
  llvm::IRBuilder<> builder(is_computed || scope_end_ == nullptr
                                ? &*just_after(*base, function_)
                                : scope_end_);
  Bounds bounds = {llvm::ConstantPointerNull::get(builder.getPtrTy()),
                   builder.getInt64(0),
                   builder.getInt64(name_of_object(*base))};
  if (auto* select = llvm::dyn_cast<llvm::SelectInst>(base)) {
    const Bounds if_true = bounds_of(select->getTrueValue());
    const Bounds if_false = bounds_of(select->getFalseValue());
    for (const auto [part, a, b] : llvm::zip(bounds, if_true, if_false)) {
      part = builder.CreateSelect(select->getCondition(), a, b);
    }
  } else if (!llvm::isa<llvm::Constant>(base)) {
    bounds = look_up(builder, base, base, builder.getInt64(1));
  }
  return known_[base] = bounds;
}

Guard BoundsBuilder::guard_for(const MemoryAccess& access,
                               const Origins& origins) {
  llvm::IRBuilder<> builder(&access.instruction());
  llvm::Value* address = *access.pointer;
  llvm::Value* bytes = access.bytes(builder);
  llvm::Value* only = origins.size() == 1 ? origins.front() : nullptr;
  Bounds bounds;
  if (only != nullptr && !is_hidden(*only)) {
    bounds = bounds_of(only);
  } else if (only == base_of(address)) {
    bounds = look_up(builder, only, address, bytes);
  } else {
    bounds = bounds_of(address);
  }
  return {bounds[0], bounds[1], bytes,
          builder.CreateOr(bounds[2], place_of(access))};
}

bool moves_hidden_pointers(llvm::Function& kernel) {
  const auto is_moved = [](llvm::Value& value) {
    return value.getType()->isPointerTy() && base_of(&value) == &value &&
           !llvm::isa<llvm::AllocaInst, llvm::PHINode, llvm::SelectInst>(
               value) &&
           is_lost_at_offset(value);
  };
  return llvm::any_of(*kernel.getParent(), [&](llvm::Function& function) {
    return (&function != &kernel && llvm::any_of(function.args(), is_moved)) ||
           llvm::any_of(llvm::instructions(function), is_moved);
  });
}

bool takes_scope(const llvm::CallInst& call) {
  const auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand());
  return !call.isInlineAsm() && (callee == nullptr || !callee->isDeclaration());
}

void add_scope_parameters(llvm::Function& kernel) {
  llvm::SmallVector<llvm::Function*> others;
  llvm::SmallVector<llvm::CallInst*> calls;
  for (llvm::Function& function : *kernel.getParent()) {
    if (&function != &kernel && !function.isDeclaration()) {
      others.push_back(&function);
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && takes_scope(*call)) {
        calls.push_back(call);
      }
    }
  }
  for (llvm::CallInst* call : calls) {
    pass_scope(*call);
  }
  for (llvm::Function* function : others) {
    accept_scope(*function);
  }
}

}  // namespace metalloid::compiler
