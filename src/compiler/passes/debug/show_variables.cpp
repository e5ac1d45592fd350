// A variable that is only in registers vanishes between its uses, so each of
// its values is also stored. Every function of the user's gets variables that
// say which thread runs, named as MSL's attributes are.
//
//   #dbg_value(ptr %x, !x)
//   =>
//   %x.shown = alloca [8 x i8], #dbg_declare(!x)
//   store ptr %x, ptr %x.shown

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/debug/debug.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::debug {
namespace {

using Record = llvm::DbgVariableRecord;

bool is_plain(const Record* record) {
  const llvm::DIExpression& expression = *record->getExpression();
  const auto fragment = expression.getFragmentInfo();
  return record->isDbgValue() && !record->hasArgList() &&
         record->getValue(0) != nullptr &&
         expression.getNumElements() == (fragment ? 3 : 0) &&
         (!fragment || fragment->OffsetInBits % 8 == 0);
}

void store_values(llvm::Function& function, llvm::ArrayRef<Record*> records) {
  // A vector of three is stored with its padding.
  constexpr uint64_t spare_bytes = 32;
  llvm::DILocalVariable* variable = records.front()->getVariable();
  const llvm::DILocation* place = records.front()->getDebugLoc();
  llvm::IRBuilder<> builder(&function.getEntryBlock(),
                            function.getEntryBlock().begin());
  llvm::AllocaInst* slot = builder.CreateAlloca(llvm::ArrayType::get(
      builder.getInt8Ty(),
      variable->getSizeInBits().value_or(64) / 8 + spare_bytes));
  slot->getParent()->insertDbgRecordAfter(
      Record::createDVRDeclare(
          slot, variable, llvm::DIExpression::get(function.getContext(), {}),
          place),
      slot);
  for (Record* record : records) {
    llvm::Instruction* next = record->getMarker()->MarkedInstr;
    builder.SetInsertPoint(next);
    // A breakpoint on a function comes after what its caller does.
    builder.SetCurrentDebugLocation(variable->isParameter() &&
                                            record == records.front()
                                        ? llvm::DebugLoc(place->getInlinedAt())
                                        : llvm::DebugLoc());
    const auto fragment = record->getExpression()->getFragmentInfo();
    builder.CreateAlignedStore(
        record->getValue(0),
        builder.CreateConstGEP1_64(builder.getInt8Ty(), slot,
                                   fragment ? fragment->OffsetInBits / 8 : 0),
        llvm::Align(1));
    record->eraseFromParent();
  }
}

void store_all_values(llvm::Module& module) {
  for (llvm::Function& function : module) {
    llvm::MapVector<std::pair<const llvm::MDNode*, const llvm::MDNode*>,
                    llvm::SmallVector<Record*>>
        records;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      for (Record& record :
           llvm::filterDbgVars(instruction.getDbgRecordRange())) {
        records[{record.getVariable(), record.getDebugLoc().getInlinedAt()}]
            .push_back(&record);
      }
    }
    for (const auto& [variable, all] : records) {
      if (llvm::all_of(all, is_plain)) {
        store_values(function, all);
      }
    }
  }
}

llvm::DIType* position_type(llvm::DIBuilder& builder) {
  llvm::DIType* axis =
      builder.createBasicType("ulong", 64, llvm::dwarf::DW_ATE_unsigned);
  llvm::SmallVector<llvm::Metadata*> members;
  for (const char* name : {"x", "y", "z"}) {
    members.push_back(builder.createMemberType(nullptr, name, nullptr, 0, 64,
                                               64, members.size() * 64,
                                               llvm::DINode::FlagZero, axis));
  }
  return builder.createStructType(nullptr, "position", nullptr, 0, 192, 64,
                                  llvm::DINode::FlagZero, nullptr,
                                  builder.getOrCreateArray(members));
}

void show_built_in(llvm::Function& kernel, msl::BuiltIn built_in) {
  llvm::Module& module = *kernel.getParent();
  llvm::IRBuilder<> builder(&kernel.getEntryBlock().front());
  llvm::Type* word = builder.getInt64Ty();
  llvm::AllocaInst* slot = builder.CreateAlloca(llvm::ArrayType::get(word, 3));
  builder.SetInsertPointPastAllocas(&kernel);
  builder.SetCurrentDebugLocation({});
  for (uint32_t axis = 0; axis < 3; ++axis) {
    builder.CreateStore(
        builder.CreateCall(
            declare_operation(module, operation::built_in, word,
                              {builder.getInt32Ty(), builder.getInt32Ty()}),
            {builder.getInt32(static_cast<uint32_t>(built_in)),
             builder.getInt32(axis)}),
        builder.CreateConstGEP1_64(word, slot, axis));
  }
  // Each call that was inlined, and the functions with a variable of this name.
  llvm::SetVector<std::pair<llvm::DISubprogram*, llvm::DILocation*>> calls;
  llvm::SmallPtrSet<const llvm::DISubprogram*, 4> has_own;
  const llvm::StringRef name = msl::name_of(built_in);
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const llvm::DILocation* place = instruction.getDebugLoc();
    if (place != nullptr && place->getInlinedAt() != nullptr) {
      calls.insert({place->getScope()->getSubprogram(), place->getInlinedAt()});
    }
    for (Record& record :
         llvm::filterDbgVars(instruction.getDbgRecordRange())) {
      if (record.getVariable()->getName() == name) {
        has_own.insert(record.getVariable()->getScope()->getSubprogram());
      }
    }
  }
  llvm::DIBuilder types(module);
  llvm::DIType* type = position_type(types);
  for (const auto& [function, caller] : calls) {
    if (!has_own.contains(function)) {
      slot->getParent()->insertDbgRecordAfter(
          Record::createDVRDeclare(
              slot,
              types.createAutoVariable(function, name, function->getFile(),
                                       function->getLine(), type),
              types.createExpression(),
              llvm::DILocation::get(module.getContext(), function->getLine(), 0,
                                    function, caller)),
          slot);
    }
  }
}

const NamedPass store_values_pass("store-debug-values", store_all_values);

}  // namespace

void show_variables(Kernel& kernel) {
  store_all_values(*kernel.module);
  show_built_in(kernel.function(), msl::BuiltIn::thread_position_in_grid);
  if (kernel.entry.traits.sees_groups()) {
    show_built_in(kernel.function(),
                  msl::BuiltIn::threadgroup_position_in_grid);
    show_built_in(kernel.function(),
                  msl::BuiltIn::thread_position_in_threadgroup);
  }
}

}  // namespace metalloid::compiler::debug
