// Kernels fill a matrix through thread_elements(), each lane from an address of
// its own. Where those addresses together are a matrix in threadgroup memory,
// the loads become one of a matrix, which later passes know how to turn.
//
//   %x = load half, ptr (@tile + 24 * row(tid) + column(tid))
//   %y = load half, ptr (@tile + 24 * row(tid) + column(tid) + 1)
//   call @__msl_matrix_product(i32 -1, (%x, %y), ...)
//
// becomes
//
//   %xy = call i32 @__msl_matrix_load_16(i32 -1, ptr @tile, i64 24, i32 0)
//   call @__msl_matrix_product(i32 -1, %xy, ...)
//
// It decides by working out each address for every thread of a block. Blocks
// with matrix lanes are flat.
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "compiler/cuda/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr int max_expression_depth = 48;

bool is_thread_number(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call != nullptr &&
         call->getIntrinsicID() == llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x;
}

/// Works out values that depend on nothing but the thread's number.
class ThreadFunctions {
 public:
  /// One for each thread, or none.
  using Values = std::vector<llvm::Constant*>;
  using Offsets = std::vector<int64_t>;

  explicit ThreadFunctions(llvm::Function& kernel)
      : layout_(kernel.getDataLayout()),
        count_(llvm::alignTo(
            kernel.getFnAttributeAsParsedInteger("nvvm.maxntid", 1024), 32)),
        builder_(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()) {}

  /// Moves `address` back to a threadgroup variable, and gives each thread's
  /// distance from that in bytes. Empty if there is no such variable.
  Offsets offsets_of(llvm::Value*& address) {
    Offsets offsets(count_);
    address = address->stripPointerCasts();
    while (auto* step = llvm::dyn_cast<llvm::GEPOperator>(address)) {
      llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
      llvm::APInt constant(64, 0);
      if (!step->collectOffset(layout_, 64, indices, constant)) {
        return {};
      }
      indices[builder_.getInt64(1)] = constant;
      for (const auto& [index, scale] : indices) {
        const Values& values = values_of(index, 0);
        if (values.empty()) {
          return {};
        }
        for (size_t thread = 0; thread < count_; ++thread) {
          // Threadgroup memory's addresses have 32 bits.
          offsets[thread] += static_cast<int32_t>(
              (values[thread]->getUniqueInteger().sextOrTrunc(64) * scale)
                  .getZExtValue());
        }
      }
      address = step->getPointerOperand()->stripPointerCasts();
    }
    const bool is_variable =
        llvm::isa<llvm::GlobalVariable>(address) &&
        address->getType()->getPointerAddressSpace() == threadgroup_space;
    return is_variable ? offsets : Offsets();
  }

  /// What a value that offsets_of() has met is in the SIMD group's first lane.
  llvm::Value* in_first_lane(llvm::Value* value) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr) {
      return value;
    }
    if (llvm::Value* known = first_lanes_.lookup(value)) {
      return known;
    }
    llvm::Instruction* copy = instruction->clone();
    copy->dropPoisonGeneratingFlags();
    for (llvm::Use& operand : copy->operands()) {
      operand.set(in_first_lane(operand));
    }
    builder_.Insert(copy);
    return first_lanes_[value] =
               is_thread_number(value) ? builder_.CreateAnd(copy, ~31U) : copy;
  }

 private:
  const Values& values_of(llvm::Value* value, int depth) {
    if (!values_.contains(value)) {
      values_[value] = work_out(value, depth);
    }
    return values_[value];
  }

  Values work_out(llvm::Value* value, int depth) {
    if (auto* number = llvm::dyn_cast<llvm::ConstantInt>(value)) {
      return Values(count_, number);
    }
    Values values;
    if (is_thread_number(value)) {
      for (size_t thread = 0; thread < count_; ++thread) {
        values.push_back(builder_.getInt32(thread));
      }
      return values;
    }
    if (depth == max_expression_depth ||
        !llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::ICmpInst,
                   llvm::SelectInst>(value)) {
      return {};
    }
    auto* instruction = llvm::cast<llvm::Instruction>(value);
    llvm::SmallVector<const Values*, 3> operands;
    for (llvm::Value* operand : instruction->operand_values()) {
      operands.push_back(&values_of(operand, depth + 1));
      if (operands.back()->empty()) {
        return {};
      }
    }
    for (size_t thread = 0; thread < count_; ++thread) {
      llvm::SmallVector<llvm::Constant*, 3> own;
      for (const Values* operand : operands) {
        own.push_back((*operand)[thread]);
      }
      values.push_back(
          llvm::ConstantFoldInstOperands(instruction, own, layout_));
      if (!llvm::isa_and_nonnull<llvm::ConstantInt>(values.back())) {
        return {};
      }
    }
    return values;
  }

  const llvm::DataLayout& layout_;
  size_t count_;
  llvm::IRBuilder<> builder_;
  std::map<llvm::Value*, Values> values_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> first_lanes_;
};

/// Bytes from one row of the matrix to the next, and from one column.
struct Strides {
  int64_t row;
  int64_t column;
};

/// Lane 4 g + t of the hardware holds columns 2 t and 2 t + 1 of row g.
std::optional<Strides> strides_of(const ThreadFunctions::Offsets& first,
                                  const ThreadFunctions::Offsets& second) {
  const Strides strides = {first[4] - first[0], second[0] - first[0]};
  for (size_t thread = 0; thread < first.size(); ++thread) {
    const auto lane = static_cast<int64_t>(thread % 32);
    const int64_t expected = first[thread - lane] + lane / 4 * strides.row +
                             lane % 4 * 2 * strides.column;
    if (first[thread] != expected ||
        second[thread] != expected + strides.column) {
      return std::nullopt;
    }
  }
  return strides;
}

/// The load of 16 bits that an element of an operand was widened from, or null.
llvm::LoadInst* load_behind(llvm::Value* operand, unsigned index) {
  if (auto* widening = llvm::dyn_cast<llvm::FPExtInst>(operand)) {
    operand = widening->getOperand(0);
  }
  llvm::Value* element = llvm::findScalarElement(operand, index);
  if (auto* widening = llvm::dyn_cast_or_null<llvm::FPExtInst>(element)) {
    element = widening->getOperand(0);
  }
  auto* load = llvm::dyn_cast_or_null<llvm::LoadInst>(element);
  return load != nullptr && load->isSimple() &&
                 load->getType()->is16bitFPTy() && load->getAlign() >= 2
             ? load
             : nullptr;
}

bool see_the_same_memory(const llvm::Instruction* a,
                         const llvm::Instruction* b) {
  if (b->comesBefore(a)) {
    std::swap(a, b);
  }
  return std::none_of(a->getIterator(), b->getIterator(), [](const auto& each) {
    return each.mayWriteToMemory() && !is_narrow_load(&each);
  });
}

/// The pair from a load of a matrix, widened. Null if they make no matrix.
llvm::Value* as_matrix_load(llvm::LoadInst* x, llvm::LoadInst* y,
                            ThreadFunctions& functions) {
  if (x->getType() != y->getType() || !see_the_same_memory(x, y)) {
    return nullptr;
  }
  std::array bases = {x->getPointerOperand(), y->getPointerOperand()};
  const auto first = functions.offsets_of(bases[0]);
  const auto second = functions.offsets_of(bases[1]);
  if (first.empty() || second.empty() || bases[0] != bases[1]) {
    return nullptr;
  }
  const std::optional<Strides> strides = strides_of(first, second);
  if (!strides || (strides->row != 2 && strides->column != 2)) {
    return nullptr;
  }
  const bool is_transposed = strides->column != 2;
  const int64_t pitch_bytes = is_transposed ? strides->column : strides->row;
  if (pitch_bytes <= 0 || pitch_bytes % 2 != 0) {
    return nullptr;
  }

  llvm::IRBuilder<> builder(x);
  llvm::Type* word = builder.getInt32Ty();
  llvm::CallInst* load = builder.CreateCall(
      declare_operation(*x->getModule(), narrow_load, word,
                        {word, builder.getPtrTy(), builder.getInt64Ty(), word}),
      {builder.getInt32(~0U),
       builder.CreateAddrSpaceCast(
           functions.in_first_lane(x->getPointerOperand()), builder.getPtrTy()),
       builder.getInt64(pitch_bytes / 2),
       builder.getInt32(is_transposed ? 1 : 0)});
  return builder.CreateFPExt(
      builder.CreateBitCast(load, llvm::FixedVectorType::get(x->getType(), 2)),
      llvm::FixedVectorType::get(builder.getFloatTy(), 2));
}

const NamedPass recognise_pass("recognise-matrix-loads",
                               recognise_matrix_loads);

}  // namespace

void recognise_matrix_loads(llvm::Module& module) {
  const auto products = calls_of(module, "__msl_matrix_product");
  if (products.empty()) {
    return;
  }
  ThreadFunctions functions(*products[0]->getFunction());
  llvm::DenseMap<std::pair<llvm::Value*, llvm::Value*>, llvm::Value*> found;
  for (llvm::CallInst* product : products) {
    // Only in the product's own block are all lanes known to take part.
    const auto is_beside = [&](const llvm::LoadInst* load) {
      return load != nullptr && load->getParent() == product->getParent();
    };
    for (const unsigned side : {1, 2}) {
      llvm::LoadInst* x = load_behind(product->getArgOperand(side), 0);
      llvm::LoadInst* y = load_behind(product->getArgOperand(side), 1);
      if (!is_beside(x) || !is_beside(y)) {
        continue;
      }
      auto [known, is_new] = found.try_emplace({x, y});
      if (is_new) {
        known->second = as_matrix_load(x, y, functions);
      }
      if (known->second != nullptr) {
        product->setArgOperand(side, known->second);
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
