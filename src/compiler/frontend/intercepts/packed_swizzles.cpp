// A packed vector has swizzles, though here it is a class.
#include "compiler/frontend/dialect.h"

using namespace clang;

extern "C" {
ExprResult original_ActOnMemberAccessExpr(Sema*, Scope*, Expr*, SourceLocation,
                                          tok::TokenKind, CXXScopeSpec&,
                                          SourceLocation, UnqualifiedId&,
                                          Decl*);
ExprResult original_BuildMemberReferenceExpr(
    Sema*, Expr*, QualType, SourceLocation, bool, CXXScopeSpec&, SourceLocation,
    NamedDecl*, const DeclarationNameInfo&, const TemplateArgumentListInfo*,
    const Scope*, Sema::ActOnMemberAccessExtraArgs*);
}

namespace metalloid::compiler {
namespace {

/// The object as a vector, if it is packed and the member is a swizzle. The
/// cast of an lvalue keeps its alignment.
Expr* swizzled_vector(Sema& sema, Expr* object, bool is_arrow,
                      const IdentifierInfo* member, SourceLocation location) {
  if (object == nullptr || member == nullptr || member->getLength() < 2 ||
      member->getName().find_first_not_of("xyzwrgba") != StringRef::npos ||
      object->isTypeDependent()) {
    return nullptr;
  }
  const QualType packed =
      is_arrow ? object->getType()->getPointeeType() : object->getType();
  const QualType vector = unpacked_type(sema.Context, packed);
  if (vector.isNull()) {
    return nullptr;
  }
  if (is_arrow) {
    object = sema.CreateBuiltinUnaryOp(location, UO_Deref, object).get();
  }
  if (!object->isLValue()) {
    return make_vector(sema, vector, object, location);
  }
  const QualType reference = sema.Context.getLValueReferenceType(
      sema.Context.getQualifiedType(vector, packed.getQualifiers()));
  const ExprResult cast = sema.BuildCXXNamedCast(
      location, tok::kw_reinterpret_cast,
      sema.Context.getTrivialTypeSourceInfo(reference, location), object,
      location, location);
  return cast.isUsable() ? cast.get() : nullptr;
}

}  // namespace
}  // namespace metalloid::compiler

ExprResult Sema::ActOnMemberAccessExpr(Scope* S, Expr* Base,
                                       SourceLocation OpLoc,
                                       tok::TokenKind OpKind, CXXScopeSpec& SS,
                                       SourceLocation TemplateKWLoc,
                                       UnqualifiedId& Member,
                                       Decl* ObjCImpDecl) {
  if (Member.getKind() == UnqualifiedIdKind::IK_Identifier) {
    if (Expr* vector = metalloid::compiler::swizzled_vector(
            *this, Base, OpKind == tok::arrow, Member.Identifier, OpLoc)) {
      Base = vector;
      OpKind = tok::period;
    }
  }
  return original_ActOnMemberAccessExpr(this, S, Base, OpLoc, OpKind, SS,
                                        TemplateKWLoc, Member, ObjCImpDecl);
}

ExprResult Sema::BuildMemberReferenceExpr(
    Expr* Base, QualType BaseType, SourceLocation OpLoc, bool IsArrow,
    CXXScopeSpec& SS, SourceLocation TemplateKWLoc,
    NamedDecl* FirstQualifierInScope, const DeclarationNameInfo& NameInfo,
    const TemplateArgumentListInfo* TemplateArgs, const Scope* S,
    ActOnMemberAccessExtraArgs* ExtraArgs) {
  if (Expr* vector = metalloid::compiler::swizzled_vector(
          *this, Base, IsArrow, NameInfo.getName().getAsIdentifierInfo(),
          OpLoc)) {
    Base = vector;
    BaseType = vector->getType();
    IsArrow = false;
  }
  return original_BuildMemberReferenceExpr(
      this, Base, BaseType, OpLoc, IsArrow, SS, TemplateKWLoc,
      FirstQualifierInScope, NameInfo, TemplateArgs, S, ExtraArgs);
}
