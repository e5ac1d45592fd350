#pragma once

#include <llvm/Analysis/InstSimplifyFolder.h>
#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <map>
#include <optional>

#include "compiler/cpu/vector/vector_unit.h"

namespace metalloid::compiler::cpu {

using llvm::Instruction;
using llvm::Type;
using llvm::Value;

/// One value of every lane, as a register for each part.
using Lanes = llvm::SmallVector<Value*, 4>;

/// The lanes that run a block. There is always at least one.
struct Mask {
  /// An i32, whose bit n stands for lane n.
  Value* bits = nullptr;
  uint32_t possible = 0;

  bool is_known() const { return llvm::isa<llvm::Constant>(bits); }
};

/// Builds code on Lanes, at the end of a block.
class LaneBuilder : public llvm::IRBuilder<llvm::InstSimplifyFolder,
                                           llvm::IRBuilderCallbackInserter> {
 public:
  LaneBuilder(llvm::Function& function, const VectorUnit& vector_unit);

  const VectorUnit unit;

  llvm::Module& module() const { return *function_.getParent(); }
  llvm::BasicBlock* new_block(const llvm::Twine& name = "");
  llvm::AllocaInst* new_variable(Type* type);
  llvm::AllocaInst* new_buffer(uint64_t bytes);

  /// Lanes hold pointers and bfloats as integers.
  Type* element_for(Type* type);
  llvm::VectorType* part_for(Type* type);
  Value* to_element(Value* scalar);
  Value* from_element(Value* element, Type* type);

  /// Gives a mark of marks.h to all that is built from here on, or none.
  void mark(llvm::StringRef kind, std::optional<unsigned> number);

  void for_each_part(llvm::function_ref<void(unsigned part)> build);
  Lanes each(llvm::function_ref<Value*(unsigned part)> make);
  Lanes splat(Value* scalar);
  Lanes constants(Type* type, llvm::ArrayRef<int64_t> numbers);
  Value* number(Type* type, int64_t value);
  Value* offset(Value* pointer, int64_t bytes);

  /// Between lanes of i1 and the bits of a mask.
  Value* bits_of(const Lanes& conditions);
  Lanes conditions_of(Value* bits);
  Value* is_all_possible(const Mask& mask);

  /// `inactive` takes the place of the lanes that do not run.
  Lanes masked(const Mask& mask, const Lanes& lanes, Value* inactive);

  /// Lane n of the result is lane `sources[n]`.
  Lanes permute(const Lanes& lanes, llvm::ArrayRef<int> sources);

  /// Memory for one value of every lane, until `slot` is next asked for.
  Value* scratch(unsigned slot);
  void store_lanes(const Lanes& lanes, Value* memory);
  Lanes load_lanes(Type* element, Value* memory);
  Value* load_lane(Type* element, Value* memory, Value* lane);
  void store_lane(Value* element, Value* memory, Value* lane);

  Value* element_of(const Lanes& lanes, Value* lane);
  Value* first_lane(Value* bits);
  Value* last_lane(Value* bits);

  /// A loop over the active lanes, from the lowest.
  void for_each_lane(const Mask& mask,
                     llvm::function_ref<void(Value* lane)> body);

  /// The same, for a body so short that the loop would take most of the time.
  void for_each_lane_unrolled(const Mask& mask,
                              llvm::function_ref<void(Value* lane)> body);

  /// A branch, whose two sides give as many values.
  using Side = llvm::function_ref<Lanes()>;
  Lanes choose(Value* is_usual, Side usual, Side rare);
  void unless(Value* is_usual, llvm::function_ref<void()> rare);

 private:
  Type* stored_type(Type* element);

  llvm::Function& function_;
  std::map<unsigned, Value*> scratch_;
  llvm::SmallDenseMap<unsigned, llvm::MDNode*> marks_;
};

}  // namespace metalloid::compiler::cpu
