// Comparisons, `&&`, `||` and `!` of vectors work on each component and give a
// bool vector; `++` and `--` work on vectors; a shift's count wraps at the
// width. The parser, templates and overloading each have their own way in.
#include "compiler/frontend/dialect.h"

using namespace clang;

extern "C" {
ExprResult original_ActOnBinOp(Sema*, Scope*, SourceLocation, tok::TokenKind,
                               Expr*, Expr*);
ExprResult original_BuildBinOp(Sema*, Scope*, SourceLocation,
                               BinaryOperatorKind, Expr*, Expr*, bool);
ExprResult original_CreateBuiltinBinOp(Sema*, SourceLocation,
                                       BinaryOperatorKind, Expr*, Expr*, bool);
ExprResult original_ActOnUnaryOp(Sema*, Scope*, SourceLocation, tok::TokenKind,
                                 Expr*, bool);
ExprResult original_ActOnPostfixUnaryOp(Sema*, Scope*, SourceLocation,
                                        tok::TokenKind, Expr*);
ExprResult original_BuildUnaryOp(Sema*, Scope*, SourceLocation,
                                 UnaryOperatorKind, Expr*, bool);
ExprResult original_CreateBuiltinUnaryOp(Sema*, SourceLocation,
                                         UnaryOperatorKind, Expr*, bool);
}

namespace {

ExprResult with_bool_result(Sema& sema, ExprResult result) {
  if (!result.isUsable() || !result.get()->getType()->isExtVectorType()) {
    return result;
  }
  Expr& expression = *result.get();
  const auto* binary = dyn_cast<BinaryOperator>(&expression);
  // In a constant expression, Clang's own `!` would give -1.
  if (auto* unary = dyn_cast<UnaryOperator>(&expression);
      unary != nullptr && unary->getOpcode() == UO_LNot) {
    const SourceLocation location = unary->getOperatorLoc();
    return sema.CreateBuiltinBinOp(
        location, BO_EQ, unary->getSubExpr(),
        sema.ActOnIntegerConstant(location, 0).get());
  }
  if (binary != nullptr &&
      (binary->isComparisonOp() || binary->isLogicalOp())) {
    expression.setType(sema.Context.getExtVectorType(
        sema.Context.BoolTy,
        expression.getType()->castAs<VectorType>()->getNumElements()));
  }
  return result;
}

/// Clang has only the bitwise operators for these.
bool joins_bool_vectors(const Expr& left, const Expr& right) {
  return !left.isTypeDependent() && !right.isTypeDependent() &&
         (left.getType()->isExtVectorBoolType() ||
          right.getType()->isExtVectorBoolType());
}

BinaryOperatorKind for_operands(BinaryOperatorKind kind, const Expr& left,
                                const Expr& right) {
  if (!BinaryOperator::isLogicalOp(kind) || !joins_bool_vectors(left, right)) {
    return kind;
  }
  return kind == BO_LAnd ? BO_And : BO_Or;
}

/// In the AST, so that a constant expression agrees with the running kernel.
/// An enumeration may have an operator of its own, unless that `is_settled`.
Expr* wrapped_count(Sema& sema, const Expr& shifted, Expr* count,
                    bool is_settled = false) {
  const auto is_integer = [&](const Expr& operand) {
    const QualType type = operand.getType();
    return !operand.isTypeDependent() && type->hasIntegerRepresentation() &&
           (!type->isEnumeralType() ||
            (is_settled && !type->isScopedEnumeralType()));
  };
  if (!is_integer(shifted) || !is_integer(*count)) {
    return count;
  }
  const QualType type = shifted.getType();
  const uint64_t width =
      type->isVectorType()
          ? sema.Context.getTypeSize(
                type->castAs<VectorType>()->getElementType())
          : std::max<uint64_t>(32, sema.Context.getTypeSize(type));
  if (const auto* literal = dyn_cast<IntegerLiteral>(count);
      literal != nullptr && literal->getValue().ult(width)) {
    return count;
  }
  const SourceLocation location = count->getExprLoc();
  const ExprResult wrapped = sema.CreateBuiltinBinOp(
      location, BO_And, count,
      sema.ActOnIntegerConstant(location, static_cast<int64_t>(width) - 1)
          .get());
  return wrapped.isUsable() ? wrapped.get() : count;
}

/// Clang lets only AltiVec's vectors step.
template <class Build>
ExprResult unary_result(Sema& sema, bool steps, const Expr& operand,
                        const Build& build) {
  LangOptions& language = metalloid::compiler::Dialect::current().language;
  const bool was = language.AltiVec;
  language.AltiVec = steps && operand.getType()->isExtVectorType();
  const ExprResult result = build();
  language.AltiVec = was;
  return with_bool_result(sema, result);
}

}  // namespace

ExprResult Sema::ActOnBinOp(Scope* S, SourceLocation TokLoc,
                            tok::TokenKind Kind, Expr* LHSExpr, Expr* RHSExpr) {
  if ((Kind == tok::ampamp || Kind == tok::pipepipe) &&
      joins_bool_vectors(*LHSExpr, *RHSExpr)) {
    Kind = Kind == tok::ampamp ? tok::amp : tok::pipe;
  } else if (Kind == tok::lessless || Kind == tok::greatergreater ||
             Kind == tok::lesslessequal || Kind == tok::greatergreaterequal) {
    RHSExpr = wrapped_count(*this, *LHSExpr, RHSExpr);
  }
  return with_bool_result(
      *this, original_ActOnBinOp(this, S, TokLoc, Kind, LHSExpr, RHSExpr));
}

ExprResult Sema::BuildBinOp(Scope* S, SourceLocation OpLoc,
                            BinaryOperatorKind Opc, Expr* LHSExpr,
                            Expr* RHSExpr, bool ForFoldExpression) {
  if (BinaryOperator::isShiftOp(Opc) || BinaryOperator::isShiftAssignOp(Opc)) {
    RHSExpr = wrapped_count(*this, *LHSExpr, RHSExpr);
  }
  return with_bool_result(
      *this,
      original_BuildBinOp(this, S, OpLoc, for_operands(Opc, *LHSExpr, *RHSExpr),
                          LHSExpr, RHSExpr, ForFoldExpression));
}

ExprResult Sema::CreateBuiltinBinOp(SourceLocation OpLoc,
                                    BinaryOperatorKind Opc, Expr* LHSExpr,
                                    Expr* RHSExpr, bool ForFoldExpression) {
  if (BinaryOperator::isShiftOp(Opc) || BinaryOperator::isShiftAssignOp(Opc)) {
    RHSExpr = wrapped_count(*this, *LHSExpr, RHSExpr, true);
  }
  return with_bool_result(
      *this, original_CreateBuiltinBinOp(this, OpLoc,
                                         for_operands(Opc, *LHSExpr, *RHSExpr),
                                         LHSExpr, RHSExpr, ForFoldExpression));
}

ExprResult Sema::ActOnUnaryOp(Scope* S, SourceLocation OpLoc, tok::TokenKind Op,
                              Expr* Input, bool IsAfterAmp) {
  return unary_result(
      *this, Op == tok::plusplus || Op == tok::minusminus, *Input, [&] {
        return original_ActOnUnaryOp(this, S, OpLoc, Op, Input, IsAfterAmp);
      });
}

ExprResult Sema::ActOnPostfixUnaryOp(Scope* S, SourceLocation OpLoc,
                                     tok::TokenKind Kind, Expr* Input) {
  return unary_result(*this, true, *Input, [&] {
    return original_ActOnPostfixUnaryOp(this, S, OpLoc, Kind, Input);
  });
}

ExprResult Sema::BuildUnaryOp(Scope* S, SourceLocation OpLoc,
                              UnaryOperatorKind Opc, Expr* Input,
                              bool IsAfterAmp) {
  return unary_result(
      *this, UnaryOperator::isIncrementDecrementOp(Opc), *Input, [&] {
        return original_BuildUnaryOp(this, S, OpLoc, Opc, Input, IsAfterAmp);
      });
}

ExprResult Sema::CreateBuiltinUnaryOp(SourceLocation OpLoc,
                                      UnaryOperatorKind Opc, Expr* InputExpr,
                                      bool IsAfterAmp) {
  return unary_result(*this, UnaryOperator::isIncrementDecrementOp(Opc),
                      *InputExpr, [&] {
                        return original_CreateBuiltinUnaryOp(
                            this, OpLoc, Opc, InputExpr, IsAfterAmp);
                      });
}
