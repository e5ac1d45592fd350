// A struct is copied between address spaces, by `=` and by `?:`, as if it had
// an assignment and a constructor for each.
#include "compiler/frontend/intercepts/record_copies.h"

#include <clang/AST/ExprCXX.h>
#include <clang/Sema/Initialization.h>

#include "compiler/frontend/dialect.h"

using namespace clang;

extern "C" {
ExprResult original_CreateOverloadedBinOp(Sema*, SourceLocation,
                                          BinaryOperatorKind,
                                          const UnresolvedSetImpl&, Expr*,
                                          Expr*, bool, bool, FunctionDecl*);
ExprResult original_ActOnConditionalOp(Sema*, SourceLocation, SourceLocation,
                                       Expr*, Expr*, Expr*);
}

namespace metalloid::compiler {

Expr* without_space(Sema& sema, Expr* object) {
  const QualType type = object->getType();
  if (!has_space(type) && !type.isVolatileQualified()) {
    return object;
  }
  const QualType bare = type.getUnqualifiedType();
  return ImplicitCastExpr::Create(
      sema.Context, type.isConstQualified() ? bare.withConst() : bare, CK_NoOp,
      object, nullptr, object->getValueKind(), {});
}

bool is_copied_implicitly(Sema& sema, QualType type, const Expr& source) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  const QualType from = source.getType();
  if (record == nullptr || !has_space(from) || !from->isRecordType() ||
      !sema.isCompleteType(source.getExprLoc(), type)) {
    return false;
  }
  return (sema.Context.hasSameUnqualifiedType(type, from) ||
          sema.IsDerivedFrom(source.getExprLoc(), from, type)) &&
         record->hasTrivialCopyConstructor() &&
         llvm::none_of(record->ctors(), [](const CXXConstructorDecl* each) {
           return each->isCopyConstructor() && each->isUserProvided();
         });
}

namespace {

bool has_assignment_for_space(Sema& sema, const CXXRecordDecl& record,
                              LangAS space) {
  return llvm::any_of(
      record.lookup(sema.Context.DeclarationNames.getCXXOperatorName(OO_Equal)),
      [&](NamedDecl* each) {
        const auto* method =
            dyn_cast_or_null<CXXMethodDecl>(each->getAsFunction());
        return method != nullptr && method->isUserProvided() &&
               method->getMethodQualifiers().getAddressSpace() == space;
      });
}

/// An arm of `?:` that can meet the other one.
Expr* matched_arm(Sema& sema, Expr* arm, const Expr& other,
                  SourceLocation location) {
  const QualType type = arm->getType();
  if (arm->isTypeDependent() || other.isTypeDependent()) {
    return arm;
  }
  if (other.getType()->isExtVectorType() &&
      !unpacked_type(sema.Context, type).isNull()) {
    Expr* vector = make_vector(sema, other.getType(), arm, location);
    return vector != nullptr ? vector : arm;
  }
  if (type->isRecordType() && has_space(type) &&
      (type.getAddressSpace() != other.getType().getAddressSpace() ||
       arm->getValueKind() != other.getValueKind() ||
       !sema.Context.hasSameUnqualifiedType(type, other.getType())) &&
      is_copied_implicitly(sema, type, *arm)) {
    const ExprResult copy = sema.PerformCopyInitialization(
        InitializedEntity::InitializeTemporary(type.getUnqualifiedType()),
        location, arm);
    return copy.isUsable() ? copy.get() : arm;
  }
  return arm;
}

}  // namespace
}  // namespace metalloid::compiler

ExprResult Sema::CreateOverloadedBinOp(SourceLocation OpLoc,
                                       BinaryOperatorKind Opc,
                                       const UnresolvedSetImpl& Fns, Expr* LHS,
                                       Expr* RHS, bool RequiresADL,
                                       bool AllowRewrittenCandidates,
                                       FunctionDecl* DefaultedFn) {
  using namespace metalloid::compiler;
  const auto build = [&](Expr* left, Expr* right) {
    return original_CreateOverloadedBinOp(this, OpLoc, Opc, Fns, left, right,
                                          RequiresADL, AllowRewrittenCandidates,
                                          DefaultedFn);
  };
  const QualType type = LHS->getType();
  // No reference binds a swizzle, so the library cannot have these operators.
  if (const QualType vector = unpacked_type(Context, RHS->getType());
      BinaryOperator::isAssignmentOp(Opc) && type->isExtVectorType() &&
      !vector.isNull() && !RHS->isTypeDependent()) {
    Expr* unpacked = make_vector(*this, vector, RHS, OpLoc);
    return unpacked != nullptr ? CreateBuiltinBinOp(OpLoc, Opc, LHS, unpacked)
                               : ExprError();
  }
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (Opc != BO_Assign || record == nullptr || LHS->isTypeDependent() ||
      RHS->isTypeDependent() || !isCompleteType(OpLoc, type) ||
      !record->hasTrivialCopyAssignment()) {
    return build(LHS, RHS);
  }
  const bool is_copy = Context.hasSameUnqualifiedType(type, RHS->getType());
  if (!is_copy &&
      has_assignment_for_space(*this, *record, type.getAddressSpace())) {
    return build(LHS, RHS);
  }
  // The assignments that were written for a thread's object do not apply.
  const auto copy =
      InitializedEntity::InitializeTemporary(type.getUnqualifiedType());
  if (!is_copy && has_space(type) &&
      has_assignment_for_space(*this, *record, LangAS::Default) &&
      CanPerformCopyInitialization(copy, RHS)) {
    const ExprResult converted = PerformCopyInitialization(copy, OpLoc, RHS);
    if (!converted.isUsable()) {
      return ExprError();
    }
    RHS = converted.get();
  }
  const ExprResult result =
      build(without_space(*this, LHS),
            is_copy || is_copied_implicitly(*this, type, *RHS)
                ? without_space(*this, RHS)
                : RHS);
  if (!result.isUsable() || !has_space(type) || !result.get()->isLValue() ||
      !Context.hasSameUnqualifiedType(type, result.get()->getType())) {
    return result;
  }
  return ImplicitCastExpr::Create(Context, type, CK_NoOp, result.get(), nullptr,
                                  VK_LValue, {});
}

ExprResult Sema::ActOnConditionalOp(SourceLocation QuestionLoc,
                                    SourceLocation ColonLoc, Expr* CondExpr,
                                    Expr* LHSExpr, Expr* RHSExpr) {
  using metalloid::compiler::matched_arm;
  if (LHSExpr != nullptr) {
    LHSExpr = matched_arm(*this, LHSExpr, *RHSExpr, QuestionLoc);
    RHSExpr = matched_arm(*this, RHSExpr, *LHSExpr, QuestionLoc);
  }
  return original_ActOnConditionalOp(this, QuestionLoc, ColonLoc, CondExpr,
                                     LHSExpr, RHSExpr);
}
