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
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>

#include <array>
#include <optional>

#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/matrices/thread_functions.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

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

/// The load that an element of an operand comes from, widened or not, or null.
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
                 (load->getType()->is16bitFPTy() ||
                  load->getType()->isFloatTy())
             ? load
             : nullptr;
}

bool see_the_same_memory(const llvm::Instruction* a,
                         const llvm::Instruction* b) {
  if (b->comesBefore(a)) {
    std::swap(a, b);
  }
  return std::none_of(a->getIterator(), b->getIterator(), [](const auto& each) {
    return each.mayWriteToMemory() && !is_matrix_load(&each);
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
  const auto size_bytes =
      static_cast<int64_t>(x->getType()->getPrimitiveSizeInBits() / 8);
  if (!strides ||
      (strides->row != size_bytes && strides->column != size_bytes)) {
    return nullptr;
  }
  const bool is_transposed = strides->column != size_bytes;
  const int64_t pitch_bytes = is_transposed ? strides->column : strides->row;
  if (pitch_bytes <= 0 || pitch_bytes % size_bytes != 0) {
    return nullptr;
  }

  llvm::IRBuilder<> builder(x);
  llvm::Type* word = builder.getInt32Ty();
  llvm::Type* floats = llvm::FixedVectorType::get(builder.getFloatTy(), 2);
  const bool is_narrow = size_bytes == 2;
  llvm::CallInst* load = builder.CreateCall(
      declare_operation(*x->getModule(), is_narrow ? narrow_load : float_load,
                        is_narrow ? word : floats,
                        {word, builder.getPtrTy(), builder.getInt64Ty(), word}),
      {builder.getInt32(~0U),
       builder.CreateAddrSpaceCast(
           functions.in_first_lane(x->getPointerOperand()), builder.getPtrTy()),
       builder.getInt64(pitch_bytes / size_bytes),
       builder.getInt32(is_transposed ? 1 : 0)});
  return builder.CreateFPExt(
      builder.CreateBitCast(load, llvm::FixedVectorType::get(x->getType(), 2)),
      floats);
}

const NamedPass recognise_pass("recognise-matrix-loads",
                               recognise_matrix_loads);

}  // namespace

void recognise_matrix_loads(llvm::Module& module) {
  const auto products = calls_of(module, matrix_product);
  if (products.empty()) {
    return;
  }
  llvm::Function& kernel = *products[0]->getFunction();
  ThreadFunctions functions(
      kernel,
      llvm::alignTo(kernel.getFnAttributeAsParsedInteger("nvvm.maxntid", 1024),
                    32));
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
