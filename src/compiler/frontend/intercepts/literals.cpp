// MSL has no double, so `0.1` is a float, rounded once from its text, and `h`
// and `bf` are suffixes. A string is in the constant address space.
#include <clang/Lex/Preprocessor.h>

#include "compiler/frontend/dialect.h"

using namespace clang;

extern "C" {
ExprResult original_ActOnNumericConstant(Sema*, const Token&, Scope*);
ExprResult original_ActOnStringLiteral(Sema*, ArrayRef<Token>, Scope*);
ExprResult original_ActOnPredefinedExpr(Sema*, SourceLocation, tok::TokenKind);
ExprResult original_BuildPredefinedExpr(Sema*, SourceLocation,
                                        PredefinedIdentKind);
}

namespace {

ExprResult in_constant_space(ASTContext& context, ExprResult text) {
  if (!text.isUsable() || !isa<StringLiteral, PredefinedExpr>(text.get())) {
    return text;
  }
  if (const auto* array =
          context.getAsConstantArrayType(text.get()->getType())) {
    text.get()->setType(context.getConstantArrayType(
        context.getAddrSpaceQualType(array->getElementType(),
                                     LangAS::opencl_constant),
        array->getSize(), nullptr, ArraySizeModifier::Normal, 0));
  }
  return text;
}

}  // namespace

ExprResult Sema::ActOnNumericConstant(const Token& Tok, Scope* UDLScope) {
  std::string spelling = PP.getSpelling(Tok);
  llvm::erase(spelling, '\'');
  StringRef text = spelling;
  const bool is_hexadecimal = text.starts_with_insensitive("0x");
  if (text.find_first_of(is_hexadecimal ? "pP" : ".eE") == StringRef::npos) {
    return original_ActOnNumericConstant(this, Tok, UDLScope);
  }
  QualType type = Context.FloatTy;
  if (text.consume_back_insensitive("bf")) {
    type = Context.BFloat16Ty;
  } else if (text.consume_back_insensitive("h")) {
    type = Context.Float16Ty;
  } else if (metalloid::compiler::is_in_library(*this, Tok.getLocation())) {
    return original_ActOnNumericConstant(this, Tok, UDLScope);
  } else {
    text.consume_back_insensitive("l");
  }
  llvm::APFloat value(Context.getFloatTypeSemantics(type));
  auto status =
      value.convertFromString(text, llvm::RoundingMode::NearestTiesToEven);
  if (!status) {
    llvm::consumeError(status.takeError());
    return original_ActOnNumericConstant(this, Tok, UDLScope);
  }
  return FloatingLiteral::Create(Context, value, *status == llvm::APFloat::opOK,
                                 type, Tok.getLocation());
}

ExprResult Sema::ActOnStringLiteral(ArrayRef<Token> StringToks,
                                    Scope* UDLScope) {
  return in_constant_space(
      Context, original_ActOnStringLiteral(this, StringToks, UDLScope));
}

// `__func__` as it is parsed, and then as a template is instantiated.
ExprResult Sema::ActOnPredefinedExpr(SourceLocation Loc, tok::TokenKind Kind) {
  return in_constant_space(Context,
                           original_ActOnPredefinedExpr(this, Loc, Kind));
}

ExprResult Sema::BuildPredefinedExpr(SourceLocation Loc,
                                     PredefinedIdentKind IK) {
  return in_constant_space(Context,
                           original_BuildPredefinedExpr(this, Loc, IK));
}
