#include "compiler/frontend/scalar_types.h"

#include <bit>

#include "compiler/frontend/dialect.h"

namespace metalloid::compiler {
namespace {

std::optional<DType> dtype_of_scalar(clang::ASTContext& context,
                                     clang::QualType type) {
  if (type->isBooleanType()) {
    return DType::boolean;
  }
  if (type->isIntegralType(context)) {
    // Signed and unsigned alternate, from 8 bits up.
    const int rank = std::countr_zero(context.getTypeSize(type) / 8);
    return static_cast<DType>(static_cast<int>(DType::int8) + 2 * rank +
                              (type->isUnsignedIntegerType() ? 1 : 0));
  }
  if (!type->isRealFloatingType()) {
    return std::nullopt;
  }
  if (context.getTypeSize(type) == 16) {
    return type->isBFloat16Type() ? DType::bfloat16 : DType::float16;
  }
  return context.getTypeSize(type) == 32 ? DType::float32 : DType::float64;
}

}  // namespace

msl::ParameterType described(clang::ASTContext& context, clang::QualType type) {
  msl::ParameterType result = {
      .is_const = context.getBaseElementType(type).isConstQualified()};
  if (type->isIncompleteArrayType()) {
    type = context.getAsArrayType(type)->getElementType();
  }
  if (type->isIncompleteType()) {
    return result;
  }
  result.size_bytes =
      std::max<int64_t>(context.getTypeSizeInChars(type).getQuantity(), 1);
  result.alignment_bytes = context.getTypeAlignInChars(type).getQuantity();
  if (const auto* atomic = as_library_class(type, "atomic")) {
    type = atomic->getTemplateArgs()[0].getAsType();
  }
  if (const clang::QualType vector = unpacked_type(context, type);
      !vector.isNull()) {
    type = vector;
  }
  if (const auto* vector = type->getAs<clang::VectorType>()) {
    result.components = vector->getNumElements();
    type = vector->getElementType();
  }
  result.dtype = dtype_of_scalar(context, type);
  return result;
}

bool may_have_padding(const msl::ParameterType& type) {
  return type.dtype
             ? type.components * size_bytes(*type.dtype) != type.size_bytes
             : type.size_bytes > 2;
}

}  // namespace metalloid::compiler
