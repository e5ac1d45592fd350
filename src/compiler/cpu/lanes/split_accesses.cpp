// Leaves only loads and stores of scalars of 1, 2, 4 or 8 bytes. The vectoriser
// joins neighbours again, whether or not they were written as one.
//
//   call void @llvm.memcpy(ptr %to, ptr %from, i64 6)
//   =>
//   %a = load i32, ptr %from;  %b = load i16, ptr (%from + 4)
//   store i32 %a, ptr %to;  store i16 %b, ptr (%to + 4)
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Type;
using llvm::Value;

class Splitter : llvm::IRBuilder<> {
 public:
  explicit Splitter(llvm::Instruction& access)
      : IRBuilder(&access),
        layout_(access.getDataLayout()),
        is_volatile_(access.isVolatile()) {}

  bool is_simple(Type* type) const {
    const uint64_t bits = layout_.getTypeSizeInBits(type);
    return !type->isVectorTy() && !type->isAggregateType() && bits >= 8 &&
           bits <= 64 && llvm::has_single_bit(bits);
  }

  Value* load(Type* type, Value* address) {
    if (is_simple(type)) {
      return CreateAlignedLoad(type, address, llvm::Align(1), is_volatile_);
    }
    Value* whole = llvm::Constant::getNullValue(type);
    for (const auto& [index, piece] : llvm::enumerate(pieces_of(type))) {
      Value* part = load(piece.type, at(address, piece.offset));
      if (type->isVectorTy()) {
        whole = CreateInsertElement(whole, part, index);
      } else if (type->isAggregateType()) {
        whole = CreateInsertValue(whole, part, index);
      } else {
        whole = CreateOr(
            CreateShl(CreateZExtOrTrunc(part, type), 8 * piece.offset), whole);
      }
    }
    return whole;
  }

  void store(Value* value, Value* address) {
    Type* type = value->getType();
    if (is_simple(type)) {
      CreateAlignedStore(value, address, llvm::Align(1), is_volatile_);
      return;
    }
    for (const auto& [index, piece] : llvm::enumerate(pieces_of(type))) {
      store(type->isVectorTy() ? CreateExtractElement(value, index)
            : type->isAggregateType()
                ? CreateExtractValue(value, index)
                : CreateZExtOrTrunc(CreateLShr(value, 8 * piece.offset),
                                    piece.type),
            at(address, piece.offset));
    }
  }

  /// All is read before anything is written, as a memmove needs.
  void copy(llvm::MemIntrinsic& call, Value* offset, uint64_t bytes) {
    const auto from = [&](Value* start) {
      return offset != nullptr ? CreatePtrAdd(start, offset) : start;
    };
    const auto* transfer = llvm::dyn_cast<llvm::MemTransferInst>(&call);
    Value* source =
        transfer != nullptr ? from(transfer->getRawSource()) : nullptr;
    const Pieces pieces = pieces_of(bytes);
    llvm::SmallVector<Value*> values;
    for (const Piece& piece : pieces) {
      const llvm::APInt ones = llvm::APInt::getSplat(
          piece.type->getIntegerBitWidth(), llvm::APInt(8, 1));
      values.push_back(
          source != nullptr
              ? load(piece.type, at(source, piece.offset))
              : CreateMul(CreateZExt(call.getArgOperand(1), piece.type),
                          getInt(ones)));
    }
    Value* destination = from(call.getRawDest());
    for (const auto& [piece, value] : llvm::zip_equal(pieces, values)) {
      store(value, at(destination, piece.offset));
    }
  }

  void copy_in_loop(llvm::MemIntrinsic& call, uint64_t bytes) {
    const auto [body, turn] = llvm::SplitBlockAndInsertSimpleForLoop(
        getInt64(bytes / 4), call.getIterator());
    SetInsertPoint(body);
    copy(call, CreateShl(turn, 2), 4);
    SetInsertPoint(&call);
    copy(call, getInt64(bytes / 4 * 4), bytes % 4);
  }

 private:
  struct Piece {
    Type* type;
    uint64_t offset;
  };
  using Pieces = llvm::SmallVector<Piece>;

  Value* at(Value* address, uint64_t offset) {
    return offset == 0 ? address : CreatePtrAdd(address, getInt64(offset));
  }

  Pieces pieces_of(uint64_t bytes) {
    Pieces pieces;
    for (uint64_t offset = 0; offset < bytes;) {
      const uint64_t size =
          llvm::bit_floor(std::min<uint64_t>(4, bytes - offset));
      pieces.push_back({getIntNTy(8 * size), offset});
      offset += size;
    }
    return pieces;
  }

  Pieces pieces_of(Type* type) {
    Pieces pieces;
    if (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
      for (const auto& [index, field] : llvm::enumerate(record->elements())) {
        pieces.push_back(
            {field, layout_.getStructLayout(record)->getElementOffset(index)});
      }
      return pieces;
    }
    if (type->isIntegerTy()) {
      return pieces_of(layout_.getTypeStoreSize(type).getFixedValue());
    }
    Type* element = type->getContainedType(0);
    const uint64_t count =
        type->isArrayTy()
            ? type->getArrayNumElements()
            : llvm::cast<llvm::FixedVectorType>(type)->getNumElements();
    for (uint64_t index = 0; index < count; ++index) {
      pieces.push_back({element, index * layout_.getTypeAllocSize(element)});
    }
    return pieces;
  }

  const llvm::DataLayout& layout_;
  bool is_volatile_;
};

/// A long copy is left to the C library, unless that would keep a private array
/// from being interleaved.
void split_copy(llvm::MemIntrinsic& call) {
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(call.getLength());
  const bool is_private = llvm::any_of(call.args(), [](const Value* operand) {
    return llvm::isa<llvm::AllocaInst>(root_of(operand));
  });
  if (length != nullptr && length->getValue().ule(max_split_bytes)) {
    Splitter(call).copy(call, nullptr, length->getZExtValue());
    call.eraseFromParent();
  } else if (length != nullptr && is_private &&
             !llvm::isa<llvm::MemMoveInst>(call)) {
    Splitter(call).copy_in_loop(call, length->getZExtValue());
    call.eraseFromParent();
  }
}

/// Vectors of bits are packed in memory.
Type* stored_type(Type* type) {
  return type->isVectorTy() && type->getScalarType()->isIntegerTy(1)
             ? Type::getIntNTy(type->getContext(),
                               type->getPrimitiveSizeInBits())
             : type;
}

const NamedPass split_accesses_pass("split-accesses", split_accesses);

}  // namespace

void split_accesses(llvm::Module& module) {
  for (llvm::Instruction* access : instructions_of(module)) {
    if (auto* call = llvm::dyn_cast<llvm::MemIntrinsic>(access)) {
      split_copy(*call);
      continue;
    }
    Value* address = llvm::getLoadStorePointerOperand(access);
    if (address == nullptr) {
      continue;
    }
    Splitter splitter(*access);
    Type* type = llvm::getLoadStoreType(access);
    if (splitter.is_simple(type)) {
      continue;
    }
    llvm::IRBuilder<> builder(access);
    Value* loaded = nullptr;
    if (llvm::isa<llvm::LoadInst>(access)) {
      loaded = builder.CreateBitCast(splitter.load(stored_type(type), address),
                                     type);
    } else {
      splitter.store(
          builder.CreateBitCast(access->getOperand(0), stored_type(type)),
          address);
    }
    replace_and_erase(*access, loaded);
  }
}

}  // namespace metalloid::compiler::cpu
