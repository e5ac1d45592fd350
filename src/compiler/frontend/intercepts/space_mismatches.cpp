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
ExprResult original_BuildCXXFunctionalCastExpr(Sema*, TypeSourceInfo*, QualType,
                                               SourceLocation, Expr*,
                                               SourceLocation);
Deduction original_DeduceForCall(Sema*, FunctionTemplateDecl*,
                                 TemplateArgumentListInfo*, ArrayRef<Expr*>,
                                 FunctionDecl*&, sema::TemplateDeductionInfo&,
                                 bool, bool, bool, QualType,
                                 Expr::Classification, bool, NonDependentCheck);
Deduction original_DeduceForClass(Sema*,
                                  ClassTemplatePartialSpecializationDecl*,
                                  ArrayRef<TemplateArgument>,
                                  sema::TemplateDeductionInfo&);
Deduction original_DeduceForVariable(Sema*,
                                     VarTemplatePartialSpecializationDecl*,
                                     ArrayRef<TemplateArgument>,
                                     sema::TemplateDeductionInfo&);
}

namespace metalloid::compiler {
namespace {

bool escapes_thread(TypeLoc written, QualType deduced);

bool escapes_thread(const TemplateArgumentLoc& written,
                    const TemplateArgument& deduced) {
  return written.getArgument().getKind() == TemplateArgument::Type &&
         deduced.getKind() == TemplateArgument::Type &&
         escapes_thread(written.getTypeSourceInfo()->getTypeLoc(),
                        deduced.getAsType());
}

/// Whether a part of a type is written `thread T*` or `thread T&`, and T has a
/// space.
bool escapes_thread(TypeLoc written, QualType deduced) {
  if (deduced.isNull()) {
    return false;
  }
  written = written.getUnqualifiedLoc().IgnoreParens();
  if (const auto pattern = written.getAs<TemplateSpecializationTypeLoc>()) {
    const auto* instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(
        deduced->getAsCXXRecordDecl());
    const unsigned count =
        instance == nullptr || pattern.getTypePtr()->isTypeAlias()
            ? 0
            : std::min(pattern.getNumArgs(),
                       instance->getTemplateArgs().size());
    return llvm::any_of(llvm::seq(count), [&](unsigned index) {
      return escapes_thread(pattern.getArgLoc(index),
                            instance->getTemplateArgs()[index]);
    });
  }
  SourceLocation sigil;
  if (const auto pointer = written.getAs<PointerTypeLoc>()) {
    sigil = pointer.getStarLoc();
  } else if (const auto reference = written.getAs<ReferenceTypeLoc>()) {
    sigil = reference.getSigilLoc();
  }
  const QualType referent = deduced->getPointeeType();
  return sigil.isValid() &&
         ((has_space(referent) &&
           Dialect::current().thread_sigils.contains(sigil)) ||
          escapes_thread(written.getNextTypeLoc(), referent));
}

void check_cast(Sema& sema, SourceLocation location, QualType to,
                const Expr& operand) {
  QualType from = operand.getType();
  if (!to->isReferenceType() && !from.isNull()) {
    from = from->isArrayType()
               ? sema.Context.getAsArrayType(from)->getElementType()
               : from->getPointeeType();
  }
  if ((to->isPointerType() || to->isReferenceType()) && !from.isNull() &&
      !to->isDependentType() && !operand.isTypeDependent() &&
      to->getPointeeType().getAddressSpace() != from.getAddressSpace() &&
      !is_in_library(sema, location)) {
    report_error(sema.Diags, location,
                 "a cast cannot change an address space. Give the new type the "
                 "space of the old one");
  }
}

Deduction checked(Deduction result, const ASTTemplateArgumentListInfo* written,
                  ArrayRef<TemplateArgument> given) {
  if (result != Deduction::Success || written == nullptr) {
    return result;
  }
  for (const auto& [pattern, argument] :
       llvm::zip(written->arguments(), given)) {
    if (escapes_thread(pattern, argument)) {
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
  metalloid::compiler::check_cast(*this, LParenLoc, Ty->getType(), *Op);
  return original_BuildCStyleCastExpr(this, LParenLoc, Ty, RParenLoc, Op);
}

ExprResult Sema::BuildCXXFunctionalCastExpr(TypeSourceInfo* TInfo,
                                            QualType Type,
                                            SourceLocation LParenLoc,
                                            Expr* CastExpr,
                                            SourceLocation RParenLoc) {
  metalloid::compiler::check_cast(*this, LParenLoc, Type, *CastExpr);
  return original_BuildCXXFunctionalCastExpr(this, TInfo, Type, LParenLoc,
                                             CastExpr, RParenLoc);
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
    const TypeSourceInfo* written = parameter->getTypeSourceInfo();
    if (written != nullptr &&
        metalloid::compiler::escapes_thread(written->getTypeLoc(),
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
