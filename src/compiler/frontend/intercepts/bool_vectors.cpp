// A bool vector has a byte for each component, and swizzles like any other;
// Clang's has a bit. True is 1 in every vector, where OpenCL's is -1.
#include <llvm/IR/Type.h>

#include "compiler/frontend/dialect.h"

using namespace clang;

namespace clang::CodeGen {

// Its header is not installed.
class CodeGenTypes {
 public:
  llvm::Type* ConvertType(QualType type);
  llvm::Type* ConvertTypeForMem(QualType type);
  llvm::Type* convertTypeForLoadStore(QualType type, llvm::Type* converted);
};

}  // namespace clang::CodeGen

using CodeGen::CodeGenTypes;

extern "C" {
llvm::Type* original_ConvertType(CodeGenTypes*, QualType);
llvm::Type* original_ConvertTypeForMem(CodeGenTypes*, QualType);
llvm::Type* original_convertTypeForLoadStore(CodeGenTypes*, QualType,
                                             llvm::Type*);
ExprResult original_prepareVectorSplat(Sema*, QualType, Expr*);
}

namespace {

/// HLSL's bool vectors are laid out as MSL's are.
template <class Convert>
llvm::Type* as_in_hlsl(const Convert& convert) {
  LangOptions& language = metalloid::compiler::Dialect::current().language;
  const bool was = language.HLSL;
  language.HLSL = true;
  llvm::Type* converted = convert();
  language.HLSL = was;
  return converted;
}

}  // namespace

bool Type::isPackedVectorBoolType(const ASTContext& /*ctx*/) const {
  return false;
}

llvm::Type* CodeGenTypes::ConvertType(QualType type) {
  return as_in_hlsl([&] { return original_ConvertType(this, type); });
}

llvm::Type* CodeGenTypes::ConvertTypeForMem(QualType type) {
  return as_in_hlsl([&] { return original_ConvertTypeForMem(this, type); });
}

llvm::Type* CodeGenTypes::convertTypeForLoadStore(QualType type,
                                                  llvm::Type* converted) {
  return as_in_hlsl(
      [&] { return original_convertTypeForLoadStore(this, type, converted); });
}

ExprResult Sema::prepareVectorSplat(QualType VectorTy, Expr* SplattedExpr) {
  if (SplattedExpr->getType()->isBooleanType() &&
      !VectorTy->isExtVectorBoolType()) {
    SplattedExpr =
        ImpCastExprToType(DefaultLvalueConversion(SplattedExpr).get(),
                          Context.IntTy, CK_IntegralCast)
            .get();
  }
  return original_prepareVectorSplat(this, VectorTy, SplattedExpr);
}
