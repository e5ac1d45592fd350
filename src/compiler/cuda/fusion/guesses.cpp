#include "compiler/cuda/fusion/guesses.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr int max_early_depth = 64;
constexpr Axes both_axes = x_axis | y_axis;

/// Of a special register, such as "tid.x". Empty for any other value.
llvm::StringRef register_read_by(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  llvm::StringRef name =
      call != nullptr ? call->getCalledOperand()->getName() : "";
  return name.consume_front("llvm.nvvm.read.ptx.sreg.") ? name : "";
}

/// A thread well inside a launch whose sizes are all large.
class Sample {
 public:
  Sample(unsigned x, unsigned y, unsigned thread,
         llvm::ArrayRef<Guesses::Guess> guesses)
      : x_(x), y_(y), thread_(thread) {
    for (const Guesses::Guess& guess : guesses) {
      if (guess.expected != nullptr) {
        values_[guess.value] = guess.expected;
      }
    }
  }

  /// Of an early value. Null if it rests on an address or a float.
  llvm::Constant* value_of(llvm::Value* value) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr) {
      return llvm::dyn_cast<llvm::Constant>(value);
    }
    if (!values_.contains(value)) {
      llvm::Constant* result = work_out(*instruction);
      values_[value] = result;
    }
    return values_[value];
  }

 private:
  uint64_t register_value(const llvm::CallInst& read) const {
    const llvm::StringRef name = register_read_by(&read);
    if (name.starts_with("tid") || name == "laneid") {
      const std::optional<llvm::ConstantRange> range = read.getRange();
      return std::min<uint64_t>(
          thread_, range ? range->getUnsignedMax().getZExtValue() : 31);
    }
    if (name.starts_with("ctaid")) {
      return name == "ctaid.x" ? x_ : name == "ctaid.y" ? y_ : 0;
    }
    return name.starts_with("ntid") ? 8 : 1024;
  }

  llvm::Constant* work_out(llvm::Instruction& instruction) {
    llvm::Type* type = instruction.getType();
    if (!register_read_by(&instruction).empty()) {
      return llvm::ConstantInt::get(
          type, register_value(llvm::cast<llvm::CallInst>(instruction)));
    }
    if (llvm::isa<llvm::LoadInst>(instruction)) {
      return type->isIntOrIntVectorTy() && type->getScalarSizeInBits() >= 16
                 ? llvm::ConstantInt::get(type, 1 << 14)
                 : nullptr;
    }
    llvm::SmallVector<llvm::Constant*, 3> operands;
    for (llvm::Value* operand : instruction.operand_values()) {
      operands.push_back(value_of(operand));
    }
    return llvm::is_contained(operands, nullptr)
               ? nullptr
               : llvm::ConstantFoldInstOperands(&instruction, operands,
                                                instruction.getDataLayout());
  }

  unsigned x_;
  unsigned y_;
  unsigned thread_;
  llvm::DenseMap<llvm::Value*, llvm::Constant*> values_;
};

/// The one load that an early value rests on, or null.
llvm::LoadInst* only_load_behind(llvm::Value* value) {
  llvm::SmallPtrSet<llvm::Value*, 8> seen;
  llvm::SmallVector<llvm::Value*> pending = {value};
  llvm::SmallVector<llvm::LoadInst*> loads;
  while (!pending.empty()) {
    auto* next = llvm::dyn_cast<llvm::Instruction>(pending.pop_back_val());
    if (next == nullptr || !seen.insert(next).second) {
      continue;
    }
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(next)) {
      loads.push_back(load);
    } else {
      llvm::append_range(pending, next->operand_values());
    }
  }
  return loads.size() == 1 ? loads[0] : nullptr;
}

/// Works out early values again, for one member or another.
class EarlyCopies {
 public:
  EarlyCopies(llvm::IRBuilder<>& builder, EarlyValues& early,
              const GroupPosition& origin, const Tiling& tiling)
      : builder_(builder), early_(early), origin_(origin), tiling_(tiling) {}

  llvm::Value* value_in(llvm::Value* value, unsigned member) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr) {
      return value;
    }
    const std::pair key(
        value, tiling_.copy_for(member, early_.axes_of(value).value_or(0)));
    if (llvm::Value* known = copies_.lookup(key)) {
      return known;
    }
    if (const Axes axis = axis_read_by(value)) {
      return copies_[key] = builder_.CreateAdd(
                 origin_.at(axis - 1),
                 builder_.getInt32(tiling_.along(axis, member)));
    }
    llvm::Instruction* copy = instruction->clone();
    copy->dropPoisonGeneratingFlags();
    copy->dropUBImplyingAttrsAndMetadata();
    for (llvm::Use& operand : copy->operands()) {
      operand.set(value_in(operand, member));
    }
    return copies_[key] = builder_.Insert(copy);
  }

 private:
  llvm::IRBuilder<>& builder_;
  EarlyValues& early_;
  GroupPosition origin_;
  Tiling tiling_;
  llvm::DenseMap<std::pair<llvm::Value*, unsigned>, llvm::Value*> copies_;
};

}  // namespace

std::optional<Axes> EarlyValues::axes_of(const llvm::Value* value, int depth) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr) {
    return 0;
  }
  if (!known_.contains(value)) {
    const std::optional<Axes> axes = work_out(*instruction, depth);
    known_[value] = axes;
  }
  return known_[value];
}

std::optional<Axes> EarlyValues::work_out(const llvm::Instruction& value,
                                          int depth) {
  const llvm::StringRef name = register_read_by(&value);
  if (name.starts_with("tid") || name == "laneid") {
    return by_thread;
  }
  if (name.contains("ctaid") || name.starts_with("ntid")) {
    return axis_read_by(&value);
  }
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) {
    // It must be safe to load whatever the branches before it say.
    const llvm::Value* address = load->getPointerOperand();
    llvm::APInt offset(
        load->getDataLayout().getIndexTypeSizeInBits(address->getType()), 0);
    const auto* argument = llvm::dyn_cast<llvm::Argument>(
        address->stripAndAccumulateConstantOffsets(load->getDataLayout(),
                                                   offset, true));
    const bool is_early = load->isSimple() && is_unchanging(address) &&
                          ((argument != nullptr &&
                            offset.ult(argument->getPassPointeeByValueCopySize(
                                load->getDataLayout()))) ||
                           (load->getParent()->isEntryBlock() &&
                            axes_of(address, depth + 1) == 0U));
    return is_early ? std::optional<Axes>(0) : std::nullopt;
  }
  if (depth == max_early_depth || !is_arithmetic(value)) {
    return std::nullopt;
  }
  Axes all = 0;
  for (const llvm::Value* operand : value.operand_values()) {
    const std::optional<Axes> axes = axes_of(operand, depth + 1);
    if (!axes) {
      return std::nullopt;
    }
    all |= *axes;
  }
  return all;
}

Guesses::Guesses(llvm::Function& kernel, const LaunchFacts& facts) {
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    guess_integer(instruction, facts);
  }
  for (llvm::BasicBlock& block : kernel) {
    const auto* branch =
        llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch != nullptr && branch->isConditional()) {
      guess_condition(branch->getCondition(), 0);
    }
  }
}

/// Kernels reorder their groups by a shift that is mostly 0, and several groups
/// find one head or row by a division.
void Guesses::guess_integer(llvm::Instruction& instruction,
                            const LaunchFacts& facts) {
  const bool divides = instruction.getOpcode() == llvm::Instruction::SDiv ||
                       instruction.getOpcode() == llvm::Instruction::UDiv;
  if ((!instruction.isShift() && !divides) ||
      !instruction.getType()->isIntegerTy()) {
    return;
  }
  const Axes axes = early_.axes_of(instruction.getOperand(0)).value_or(0);
  // A division's guard against overflow may look at the dividend too.
  if ((axes != x_axis && axes != y_axis) ||
      early_.axes_of(&instruction) != axes) {
    return;
  }
  llvm::LoadInst* integer = only_load_behind(instruction.getOperand(1));
  if (integer == nullptr || !facts.may_suppose(integer)) {
    return;
  }
  if (divides) {
    guesses_.push_back({&instruction, nullptr, integer});
  } else if (!llvm::is_contained(
                 llvm::map_range(guesses_, std::mem_fn(&Guess::value)),
                 integer)) {
    guesses_.push_back(
        {integer, llvm::Constant::getNullValue(integer->getType()), integer});
  }
}

void Guesses::guess_condition(llvm::Value* condition, int depth) {
  auto* test = llvm::dyn_cast<llvm::Instruction>(condition);
  if (test == nullptr || !test->getType()->isIntegerTy(1) || depth == 8) {
    return;
  }
  if (llvm::isa<llvm::BinaryOperator, llvm::SelectInst, llvm::FreezeInst>(
          test)) {
    for (llvm::Value* operand : test->operand_values()) {
      guess_condition(operand, depth + 1);
    }
    return;
  }
  if ((early_.axes_of(test).value_or(0) & both_axes) == 0 ||
      llvm::is_contained(llvm::map_range(guesses_, std::mem_fn(&Guess::value)),
                         test)) {
    return;
  }
  llvm::SmallPtrSet<llvm::Constant*, 2> outcomes;
  for (const auto [x, y, thread] : {std::array<unsigned, 3>{4, 9, 0},
                                    {5, 6, 1023},
                                    {7, 7, 1},
                                    {10, 4, 33}}) {
    outcomes.insert(Sample(x, y, thread, guesses_).value_of(test));
  }
  if (outcomes.size() == 1 &&
      llvm::isa_and_nonnull<llvm::ConstantInt>(*outcomes.begin())) {
    guesses_.push_back({test, *outcomes.begin()});
  }
}

void Guesses::tell_host(LaunchFacts& facts, const Tiling& tiling,
                        bool has_quotients) {
  for (const Guess& guess : guesses_) {
    if (guess.integer != nullptr && guess.expected != nullptr) {
      facts.note(guess.integer, ~uint64_t{0});
    } else if (guess.integer != nullptr && has_quotients) {
      facts.note(guess.integer,
                 tiling.copies(early_.axes_of(guess.value).value_or(0)) - 1);
    }
  }
}

llvm::Value* Guesses::test(llvm::IRBuilder<>& builder,
                           const GroupPosition& origin, const Tiling& tiling,
                           bool has_quotients) {
  EarlyCopies copies(builder, early_, origin, tiling);
  llvm::Value* all_hold = builder.getTrue();
  Axes all_axes = 0;
  for (const Guess& guess : guesses_) {
    if (guess.expected == nullptr && !has_quotients) {
      continue;
    }
    const Axes axes = early_.axes_of(guess.value).value_or(0);
    all_axes |= axes;
    for (const unsigned copy : llvm::seq(tiling.copies(axes))) {
      llvm::Value* holds = builder.CreateICmpEQ(
          copies.value_in(guess.value,
                          tiling.first_member_of(copy, axes & both_axes)),
          guess.expected != nullptr ? guess.expected
                                    : copies.value_in(guess.value, 0));
      all_hold = builder.CreateAnd(builder.CreateFreeze(holds), all_hold);
    }
  }
  return (all_axes & EarlyValues::by_thread) == 0
             ? all_hold
             : builder.CreateIntrinsic(
                   llvm::Intrinsic::nvvm_barrier_cta_red_and_aligned_all,
                   {builder.getInt32(0), all_hold});
}

}  // namespace metalloid::compiler::cuda
