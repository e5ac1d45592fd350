// Lets each lane load and store its own two elements of a simdgroup matrix, as
// kernels that use thread_elements() do, and gives products scalar operands.
//
//   %m = call <2 x float> @__msl_matrix_load_32(i32 -1, ptr %p, i64 %pitch, i32
//   0)
//   =>
//   %first = %p + 4 * (row(%lane) * %pitch + column(%lane))
//   %m = <load float %first, load float (%first + 4)>
#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Value;

void lower_access(llvm::CallInst& call, llvm::StringRef name) {
  llvm::IRBuilder<> builder(&call);
  const bool is_store = name.contains("store");
  llvm::Type* element =
      name.ends_with("16") ? builder.getInt16Ty() : builder.getFloatTy();
  const auto operand = [&](unsigned index) {
    return call.getArgOperand(index + (is_store ? 2 : 1));
  };
  Value* lane = builder.CreateZExt(
      call_pure(builder, operation::lane, builder.getInt32Ty(), {}),
      builder.getInt64Ty());
  const auto bits = [&](Value* shifted, uint64_t mask) {
    return builder.CreateAnd(shifted, mask);
  };
  Value* high_row = bits(builder.CreateLShr(lane, 2), 4);
  Value* row = builder.CreateOr(high_row, bits(builder.CreateLShr(lane, 1), 3));
  Value* high_column = bits(builder.CreateLShr(lane, 1), 4);
  Value* column =
      builder.CreateOr(high_column, bits(builder.CreateShl(lane, 1), 2));
  Value* is_transposed = builder.CreateIsNotNull(operand(2));
  Value* one = builder.getInt64(1);
  Value* down = builder.CreateSelect(is_transposed, one, operand(1));
  Value* across = builder.CreateSelect(is_transposed, operand(1), one);
  Value* rows = builder.CreateMul(row, down);
  Value* address = builder.CreateGEP(
      element, operand(0),
      builder.CreateAdd(rows, builder.CreateMul(column, across)));

  order_memory(builder);
  llvm::Type* type = llvm::FixedVectorType::get(element, 2);
  Value* pair = is_store ? builder.CreateBitCast(call.getArgOperand(1), type)
                         : llvm::PoisonValue::get(type);
  for (const uint64_t index : {0, 1}) {
    if (is_store) {
      builder.CreateAlignedStore(builder.CreateExtractElement(pair, index),
                                 address, llvm::Align(1));
    } else {
      pair = builder.CreateInsertElement(
          pair, builder.CreateAlignedLoad(element, address, llvm::Align(1)),
          index);
    }
    address = builder.CreateGEP(element, address, across);
  }
  order_memory(builder);
  replace_and_erase(
      call, is_store ? nullptr : builder.CreateBitCast(pair, call.getType()));
}

void lower_product(llvm::CallInst& call) {
  llvm::IRBuilder<> builder(&call);
  llvm::Type* real = builder.getFloatTy();
  llvm::SmallVector<Value*> elements;
  for (Value* matrix : llvm::drop_begin(call.args())) {
    for (const uint64_t index : {0, 1}) {
      elements.push_back(builder.CreateExtractElement(matrix, index));
    }
  }
  Value* sums = builder.CreateCall(
      declare_operation(*call.getModule(), lane_operation::product,
                        llvm::StructType::get(real, real),
                        llvm::SmallVector<llvm::Type*>(elements.size(), real)),
      elements);
  Value* pair = llvm::PoisonValue::get(call.getType());
  for (const unsigned index : {0, 1}) {
    pair = builder.CreateInsertElement(
        pair, builder.CreateExtractValue(sums, index), index);
  }
  replace_and_erase(call, pair);
}

const NamedPass lower_matrices_pass("lower-matrices", lower_matrices);

}  // namespace

void lower_matrices(llvm::Module& module) {
  for (llvm::Instruction* instruction : instructions_of(module)) {
    const llvm::StringRef name = callee_of(instruction);
    if (name == "__msl_matrix_product") {
      lower_product(*llvm::cast<llvm::CallInst>(instruction));
    } else if (name.starts_with("__msl_matrix_load") ||
               name.starts_with("__msl_matrix_store")) {
      lower_access(*llvm::cast<llvm::CallInst>(instruction), name);
    }
  }
}

}  // namespace metalloid::compiler::cpu
