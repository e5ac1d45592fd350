#include "compiler/cpu/vector/matrices.h"

#include <llvm/IR/Module.h>

#include "compiler/cpu/vector/calls.h"
#include "prelude/cpu/lane.h"

namespace metalloid::compiler::cpu {
namespace {

constexpr int side = 8;
constexpr int lanes_in_matrix = 32;
constexpr int64_t half_matrix_bytes = lanes_in_matrix * sizeof(float);

/// Where an element is among a matrix's 64 floats.
int place_of(unsigned row, unsigned column) {
  int lane = 0;
  while (__rt::matrix_row(lane) != row ||
         __rt::matrix_column(lane) != (column & ~1U)) {
    ++lane;
  }
  return static_cast<int>(column % 2) * lanes_in_matrix + lane;
}

/// The floats at these places, from the shortest stretch that has them all.
class Picker {
 public:
  Picker(llvm::IRBuilder<>& builder, Value* matrix)
      : builder_(builder), matrix_(matrix) {}

  Value* pick(llvm::SmallVector<int, 16> places) {
    Value*& picked = picked_[places];
    if (picked != nullptr) {
      return picked;
    }
    int size = 1;
    while (llvm::any_of(places, [&](int place) {
      return place / size != places.front() / size;
    })) {
      size *= 2;
    }
    Type* real = builder_.getFloatTy();
    Value* address =
        builder_.CreateConstGEP1_32(real, matrix_, places[0] / size * size);
    if (size == 2) {
      Value* pair = builder_.CreateAlignedLoad(builder_.getDoubleTy(), address,
                                               llvm::Align(8));
      return picked = builder_.CreateBitCast(
                 builder_.CreateVectorSplat(places.size() / 2, pair),
                 llvm::FixedVectorType::get(real, places.size()));
    }
    for (int& place : places) {
      place %= size;
    }
    // A load that two picks shared would be folded into neither.
    return picked = builder_.CreateShuffleVector(
               builder_.CreateAlignedLoad(
                   llvm::FixedVectorType::get(real, size), address,
                   llvm::Align(16), /*isVolatile=*/size == std::ssize(places)),
               places);
  }

 private:
  llvm::IRBuilder<>& builder_;
  Value* matrix_;
  std::map<llvm::SmallVector<int, 16>, Value*> picked_;
};

/// `{sums...} (ptr a, ptr b, sums...)`
llvm::Function* product_function(LaneBuilder& caller) {
  constexpr llvm::StringLiteral name = "lanes.product";
  llvm::Module& module = caller.module();
  if (llvm::Function* known = module.getFunction(name)) {
    return known;
  }
  const unsigned part = caller.unit.part;
  const llvm::SmallVector<Type*> registers(
      size_t{2} * caller.unit.parts(), caller.part_for(caller.getFloatTy()));
  llvm::SmallVector<Type*> parameters(2, caller.getPtrTy());
  parameters.append(registers);

  // Registers that are results need not be saved, so all of them are.
  const llvm::SmallVector<Type*> results(16, registers.front());
  auto* function = llvm::Function::Create(
      llvm::FunctionType::get(
          llvm::StructType::get(module.getContext(), results), parameters,
          false),
      llvm::GlobalValue::InternalLinkage, name, module);
  function->addFnAttr(llvm::Attribute::NoInline);
  if (caller.unit.is_x86) {
    function->setCallingConv(llvm::CallingConv::X86_RegCall);
  }
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(module.getContext(), "", function));
  Picker left(builder, function->getArg(0));
  Picker right(builder, function->getArg(1));
  llvm::SmallVector<Value*> sums(
      llvm::make_pointer_range(llvm::drop_begin(function->args(), 2)));
  for (unsigned k = 0; k < side; ++k) {
    for (const auto& [number, sum] : llvm::enumerate(sums)) {
      llvm::SmallVector<int, 16> in_left;
      llvm::SmallVector<int, 16> in_right;
      for (size_t at = number * part; at < (number + 1) * part; ++at) {
        const unsigned lane = at % lanes_in_matrix;
        in_left.push_back(place_of(__rt::matrix_row(lane), k));
        in_right.push_back(
            place_of(k, __rt::matrix_column(lane) + at / lanes_in_matrix));
      }
      Value* a = left.pick(in_left);
      sum = builder.CreateIntrinsic(sum->getType(), llvm::Intrinsic::fmuladd,
                                    {a, right.pick(in_right), sum});
    }
  }
  sums.resize(results.size(), llvm::PoisonValue::get(results.front()));
  builder.CreateAggregateRet(sums.data(), sums.size());
  return function;
}

}  // namespace

bool MatrixWriter::write(llvm::CallInst& call, const Mask& mask) {
  const llvm::StringRef name = callee_of(&call);
  if (name == lane_operation::factor) {
    store_factor(call);
  } else if (name == lane_operation::stored_product) {
    multiply(call, mask);
  }
  return name == lane_operation::factor ||
         name == lane_operation::stored_product;
}

void MatrixWriter::store_factor(llvm::CallInst& call) {
  const bool is_local = !call.isUsedOutsideOfBlock(call.getParent());
  Value* memory = is_local && !free_.empty()
                      ? free_.pop_back_val()
                      : builder_.new_buffer(2 * half_matrix_bytes);
  for (const unsigned element : {0, 1}) {
    builder_.store_lanes(forms_.lanes(call.getArgOperand(element)),
                         builder_.offset(memory, element * half_matrix_bytes));
  }
  forms_.set_first(&call, memory);
  if (is_local) {
    uses_left_[&call] = call.getNumUses();
  }
}

void MatrixWriter::release(const Value* factor) {
  const auto found = uses_left_.find(factor);
  if (found != uses_left_.end() && --found->second == 0) {
    free_.push_back(forms_.first(const_cast<Value*>(factor)));
  }
}

/// Lanes that do not run hold zeros, as they do on fibers.
Value* MatrixWriter::without_inactive(Value* factor, const Mask& mask,
                                      unsigned slot) {
  Value* copy = builder_.scratch(slot);
  Type* real = builder_.getFloatTy();
  const Mask both = {builder_.getInt32(3), 3};
  builder_.for_each_lane(both, [&](Value* element) {
    Value* offset =
        builder_.CreateMul(element, builder_.getInt32(half_matrix_bytes));
    const Lanes lanes = builder_.load_lanes(
        real, builder_.CreatePtrAdd(forms_.first(factor), offset));
    builder_.store_lanes(
        builder_.masked(mask, lanes, llvm::ConstantFP::get(real, 0)),
        builder_.CreatePtrAdd(copy, offset));
  });
  return copy;
}

void MatrixWriter::multiply(llvm::CallInst& call, const Mask& mask) {
  Value* a = call.getArgOperand(0);
  Value* b = call.getArgOperand(1);
  Lanes arguments = builder_.choose(
      builder_.CreateICmpEQ(mask.bits, builder_.getInt32(UINT32_MAX)),
      [&] { return Lanes{forms_.first(a), forms_.first(b)}; },
      [&] {
        Value* left = without_inactive(a, mask, 0);
        return Lanes{left, without_inactive(b, mask, 1)};
      });
  arguments.append(forms_.lanes(call.getArgOperand(2)));
  arguments.append(forms_.lanes(call.getArgOperand(3)));
  llvm::Function* function = product_function(builder_);
  llvm::CallInst* sums = builder_.CreateCall(function, arguments);
  sums->setCallingConv(function->getCallingConv());
  for (llvm::User* user : call.users()) {
    const unsigned element =
        llvm::cast<llvm::ExtractValueInst>(user)->getIndices().front();
    forms_.set_lanes(user, builder_.each([&](unsigned part) {
      return builder_.CreateExtractValue(
          sums, element * builder_.unit.parts() + part);
    }));
  }
  release(a);
  release(b);
}

}  // namespace metalloid::compiler::cpu
