// MSL has no double, so `0.1` is a float, rounded once from its text, and `h`
// and `bf` are suffixes. A string is in the constant address space.
#include <clang/Lex/Preprocessor.h>

#include "compiler/frontend/dialect.h"

using namespace clang;

extern "C" {
ExprResult original_ActOnNumericConstant(Sema*, const Token&, Scope*);
ExprResult original_ActOnStringLiteral(Sema*, ArrayRef<Token>, Scope*);
}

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
  const ExprResult result =
      original_ActOnStringLiteral(this, StringToks, UDLScope);
  if (auto* literal = dyn_cast_or_null<StringLiteral>(result.get())) {
    const ConstantArrayType* array =
        Context.getAsConstantArrayType(literal->getType());
    literal->setType(Context.getConstantArrayType(
        Context.getAddrSpaceQualType(array->getElementType(),
                                     LangAS::opencl_constant),
        array->getSize(), nullptr, ArraySizeModifier::Normal, 0));
  }
  return result;
}
