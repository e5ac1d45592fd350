// Every pointer and reference names its address space, and `thread` is the
// space of unqualified types. A method may be qualified by a space, and then
// serves only objects in it.
#include "compiler/frontend/dialect.h"
#include "compiler/frontend/messages.h"

using namespace clang;

extern "C" {
TypeSourceInfo* original_GetTypeForDeclarator(Sema*, Declarator&);
TypeSourceInfo* original_GetTypeForDeclaratorCast(Sema*, Declarator&, QualType);
TypeResult original_ActOnTypeName(Sema*, Declarator&);
QualType original_getAddrSpaceQualType(const ASTContext*, QualType, LangAS);
}

namespace metalloid::compiler {
namespace {

LangAS space_among(const ParsedAttributesView& attributes) {
  for (const ParsedAttr& attribute : attributes) {
    if (attribute.asOpenCLLangAS() != LangAS::Default) {
      return attribute.asOpenCLLangAS();
    }
  }
  return LangAS::Default;
}

/// The space of the type that the specifiers name. A type that is deduced may
/// bring one, so it counts as generic.
LangAS space_of_specifiers(const DeclSpec& specifiers) {
  const LangAS written = space_among(specifiers.getAttributes());
  if (written != LangAS::Default) {
    return written;
  }
  if (specifiers.hasAutoTypeSpec() ||
      specifiers.getTypeSpecType() == TST_decltype ||
      specifiers.getTypeSpecType() == TST_typeofExpr) {
    return LangAS::opencl_generic;
  }
  if (!specifiers.isTypeRep()) {
    return LangAS::Default;
  }
  const QualType type = Sema::GetTypeFromParser(specifiers.getRepAsType());
  if (type.isNull() || type->isDependentType() || type->isFunctionType() ||
      type->getAs<TemplateSpecializationType>() != nullptr) {
    return LangAS::opencl_generic;
  }
  for (const auto* alias = type->getAs<TypedefType>(); alias != nullptr;
       alias = alias->desugar()->getAs<TypedefType>()) {
    if (Dialect::current().thread_aliases.contains(
            alias->getDecl()->getTypeSourceInfo()->getTypeLoc().getEndLoc())) {
      return LangAS::opencl_private;
    }
  }
  return type->getAs<SubstTemplateTypeParmType>() != nullptr ||
                 type->getAs<DecltypeType>() != nullptr
             ? LangAS::opencl_generic
             : type.getAddressSpace();
}

/// Notes the pointers and references that are `thread`, and refuses those that
/// have no space.
void check_spaces(Sema& sema, Declarator& declarator) {
  Dialect& dialect = Dialect::current();
  const DeclSpec& specifiers = declarator.getDeclSpec();
  LangAS space = space_of_specifiers(specifiers);
  bool is_element = false;
  for (const DeclaratorChunk& chunk :
       llvm::reverse(declarator.type_objects())) {
    const bool is_pointer = chunk.Kind == DeclaratorChunk::Pointer;
    if (is_pointer || chunk.Kind == DeclaratorChunk::Reference) {
      if (space == LangAS::opencl_private) {
        dialect.thread_sigils.insert(chunk.Loc);
      } else if (space == LangAS::Default && !is_in_library(sema, chunk.Loc)) {
        report_error(sema.Diags, chunk.Loc,
                     std::string(is_pointer ? "a pointer" : "a reference") +
                         " needs an address space. Write device, constant, "
                         "threadgroup or thread before its type");
      }
      // A pointer's own space is nearly always `thread`, and Apple's compiler
      // takes `device T*&` without it.
      space = space_among(chunk.getAttrs());
      space = space == LangAS::Default ? LangAS::opencl_generic : space;
      is_element = true;
    } else if (chunk.Kind == DeclaratorChunk::Function) {
      space = LangAS::opencl_generic;
    }
  }
  if (space == LangAS::opencl_private && !is_element) {
    dialect.thread_aliases.insert(specifiers.getTypeSpecTypeNameLoc());
    dialect.thread_aliases.insert(specifiers.getTypeSpecTypeLoc());
  }
}

bool is_constructor(Declarator& declarator) {
  const UnqualifiedIdKind kind = declarator.getName().getKind();
  return kind == UnqualifiedIdKind::IK_ConstructorName ||
         kind == UnqualifiedIdKind::IK_ConstructorTemplateId ||
         kind == UnqualifiedIdKind::IK_DestructorName ||
         (kind == UnqualifiedIdKind::IK_TemplateId &&
          !declarator.getDeclSpec().hasTypeSpecifier());
}

TypeSourceInfo* type_of_method_in_space(Sema& sema, Declarator& declarator,
                                        DeclSpec& qualifiers) {
  if (is_constructor(declarator)) {
    qualifiers.ClearTypeQualifiers();
  } else {
    // Clang holds a thread's object against a method's space only where their
    // other qualifiers differ too.
    qualifiers.SetTypeQual(DeclSpec::TQ_restrict, declarator.getBeginLoc());
  }
  LangOptions& language = Dialect::current().language;
  language.OpenCLCPlusPlus = true;
  TypeSourceInfo* type = original_GetTypeForDeclarator(&sema, declarator);
  language.OpenCLCPlusPlus = false;
  return type;
}

}  // namespace
}  // namespace metalloid::compiler

QualType ASTContext::getAddrSpaceQualType(QualType T,
                                          LangAS AddressSpace) const {
  return AddressSpace == LangAS::opencl_private
             ? T
             : original_getAddrSpaceQualType(this, T, AddressSpace);
}

TypeSourceInfo* Sema::GetTypeForDeclarator(Declarator& D) {
  using namespace metalloid::compiler;
  check_spaces(*this, D);
  if (D.isFunctionDeclarator()) {
    if (DeclSpec* qualifiers = D.getFunctionTypeInfo().MethodQualifiers) {
      const LangAS space = space_among(qualifiers->getAttributes());
      if (space != LangAS::Default && space != LangAS::opencl_private) {
        return type_of_method_in_space(*this, D, *qualifiers);
      }
    }
  }
  TypeSourceInfo* type = original_GetTypeForDeclarator(this, D);
  // Clang would take `constant int a[2]` for a parameter that is in a space.
  if (D.isPrototypeContext() && type != nullptr &&
      type->getType()->isArrayType() && has_space(type->getType())) {
    return Context.getTrivialTypeSourceInfo(
        Context.getArrayDecayedType(type->getType()), D.getBeginLoc());
  }
  return type;
}

TypeSourceInfo* Sema::GetTypeForDeclaratorCast(Declarator& D, QualType FromTy) {
  metalloid::compiler::check_spaces(*this, D);
  return original_GetTypeForDeclaratorCast(this, D, FromTy);
}

TypeResult Sema::ActOnTypeName(Declarator& D) {
  metalloid::compiler::check_spaces(*this, D);
  return original_ActOnTypeName(this, D);
}
