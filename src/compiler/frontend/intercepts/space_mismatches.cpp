// No cast leads from one address space to another, and a template's `thread T*`
// matches only a pointer to the thread's own memory. Clang would let T bring a
// space, since `thread` leaves no trace in a type.
#include <clang/Sema/TemplateDeduction.h>

#include "compiler/frontend/dialect.h"
#include "compiler/frontend/messages.h"

using namespace clang;
using Deduction = TemplateDeductionResult;
using NonDependentCheck = llvm::function_ref<bool(ArrayRef<QualType>, bool)>;

extern "C" {
ExprResult original_BuildCStyleCastExpr(Sema*, SourceLocation, TypeSourceInfo*,
                                        SourceLocation, Expr*);
Deduction original_DeduceForCall(Sema*, FunctionTemplateDecl*,
                                 TemplateArgumentListInfo*, ArrayRef<Expr*>,
                                 FunctionDecl*&, sema::TemplateDeductionInfo&,
                                 bool, bool, bool, QualType,
                                 Expr::Classification, bool, NonDependentCheck);
Deduction original_DeduceForClass(Sema*, ClassTemplatePartialSpecializationDecl*,
                                  ArrayRef<TemplateArgument>,
                                  sema::TemplateDeductionInfo&);
Deduction original_DeduceForVariable(Sema*,
                                     VarTemplatePartialSpecializationDecl*,
                                     ArrayRef<TemplateArgument>,
                                     sema::TemplateDeductionInfo&);
}

namespace metalloid::compiler {
namespace {

/// Whether a type is written `thread T*` or `thread T&`, and T has a space.
bool escapes_thread(const TypeSourceInfo* written, QualType deduced) {
  if (written == nullptr || deduced.isNull() ||
      !has_space(deduced->getPointeeType())) {
    return false;
  }
  const TypeLoc outermost = written->getTypeLoc().getUnqualifiedLoc();
  SourceLocation sigil;
  if (const auto pointer = outermost.getAs<PointerTypeLoc>()) {
    sigil = pointer.getStarLoc();
  } else if (const auto reference = outermost.getAs<ReferenceTypeLoc>()) {
    sigil = reference.getSigilLoc();
  }
  return sigil.isValid() && Dialect::current().thread_sigils.contains(sigil);
}

Deduction checked(Deduction result, const ASTTemplateArgumentListInfo* written,
                  ArrayRef<TemplateArgument> given) {
  if (result != Deduction::Success || written == nullptr) {
    return result;
  }
  for (const auto& [pattern, argument] : llvm::zip(written->arguments(), given)) {
    if (pattern.getArgument().getKind() == TemplateArgument::Type &&
        argument.getKind() == TemplateArgument::Type &&
        escapes_thread(pattern.getTypeSourceInfo(), argument.getAsType())) {
      return Deduction::MiscellaneousDeductionFailure;
    }
  }
  return result;
}

}  // namespace
}  // namespace metalloid::compiler

ExprResult Sema::BuildCStyleCastExpr(SourceLocation LParenLoc,
                                     TypeSourceInfo* Ty,
                                     SourceLocation RParenLoc, Expr* Op) {
  using namespace metalloid::compiler;
  const QualType to = Ty->getType();
  QualType from = Op->getType();
  if (!to->isReferenceType() && !from.isNull()) {
    from = from->isArrayType() ? Context.getAsArrayType(from)->getElementType()
                               : from->getPointeeType();
  }
  if ((to->isPointerType() || to->isReferenceType()) && !from.isNull() &&
      !to->isDependentType() && !Op->isTypeDependent() &&
      to->getPointeeType().getAddressSpace() != from.getAddressSpace() &&
      !is_in_library(*this, LParenLoc)) {
    report_error(Diags, LParenLoc,
                 "a cast cannot change an address space. Give the new type the "
                 "space of the old one");
  }
  return original_BuildCStyleCastExpr(this, LParenLoc, Ty, RParenLoc, Op);
}

Deduction Sema::DeduceTemplateArguments(
    FunctionTemplateDecl* FunctionTemplate,
    TemplateArgumentListInfo* ExplicitTemplateArgs, ArrayRef<Expr*> Args,
    FunctionDecl*& Specialization, sema::TemplateDeductionInfo& Info,
    bool PartialOverloading, bool AggregateDeductionCandidate,
    bool PartialOrdering, QualType ObjectType,
    Expr::Classification ObjectClassification,
    bool ForOverloadSetAddressResolution, NonDependentCheck CheckNonDependent) {
  const Deduction result = original_DeduceForCall(
      this, FunctionTemplate, ExplicitTemplateArgs, Args, Specialization, Info,
      PartialOverloading, AggregateDeductionCandidate, PartialOrdering,
      ObjectType, ObjectClassification, ForOverloadSetAddressResolution,
      CheckNonDependent);
  if (result != Deduction::Success) {
    return result;
  }
  for (const ParmVarDecl* parameter : Specialization->parameters()) {
    if (metalloid::compiler::escapes_thread(parameter->getTypeSourceInfo(),
                                            parameter->getType())) {
      return Deduction::MiscellaneousDeductionFailure;
    }
  }
  return result;
}

Deduction Sema::DeduceTemplateArguments(
    ClassTemplatePartialSpecializationDecl* Partial,
    ArrayRef<TemplateArgument> TemplateArgs,
    sema::TemplateDeductionInfo& Info) {
  return metalloid::compiler::checked(
      original_DeduceForClass(this, Partial, TemplateArgs, Info),
      Partial->getTemplateArgsAsWritten(), TemplateArgs);
}

Deduction Sema::DeduceTemplateArguments(
    VarTemplatePartialSpecializationDecl* Partial,
    ArrayRef<TemplateArgument> TemplateArgs,
    sema::TemplateDeductionInfo& Info) {
  return metalloid::compiler::checked(
      original_DeduceForVariable(this, Partial, TemplateArgs, Info),
      Partial->getTemplateArgsAsWritten(), TemplateArgs);
}
