#include "compiler/frontend/dialect.h"

#include <clang/Sema/Lookup.h>

namespace metalloid::compiler {
namespace {

thread_local Dialect* innermost = nullptr;

/// A class converts itself where it is, since that may depend on its space.
clang::ExprResult converted_part(clang::Sema& sema, clang::Expr* part,
                                 clang::QualType vector) {
  const clang::CXXRecordDecl* record = part->getType()->getAsCXXRecordDecl();
  const clang::SourceLocation location = part->getExprLoc();
  if (record == nullptr || !sema.isCompleteType(location, part->getType()) ||
      !unpacked_type(sema.Context, part->getType()).isNull()) {
    return part;
  }
  clang::DeclarationName to_vector;
  for (const clang::NamedDecl* each : record->getVisibleConversionFunctions()) {
    const clang::QualType type = each->getDeclName().getCXXNameType();
    if (type->isExtVectorType() && !type->isDependentType() &&
        (!to_vector || sema.Context.hasSameUnqualifiedType(type, vector))) {
      to_vector = each->getDeclName();
    }
  }
  if (!to_vector) {
    return sema.BuildCXXNamedCast(
        location, clang::tok::kw_static_cast,
        sema.Context.getTrivialTypeSourceInfo(
            vector->castAs<clang::VectorType>()->getElementType(), location),
        part, location, location);
  }
  // A cast to a vector would come back here.
  clang::CXXScopeSpec no_scope;
  const clang::ExprResult conversion = sema.BuildMemberReferenceExpr(
      part, part->getType(), location, false, no_scope, {}, nullptr,
      {to_vector, location}, nullptr, nullptr);
  return conversion.isUsable() ? sema.BuildCallExpr(nullptr, conversion.get(),
                                                    location, {}, location)
                               : conversion;
}

}  // namespace

Dialect::Dialect(clang::LangOptions& language, const Constants& values)
    : language(language),
      constants(values),
      outer_(std::exchange(innermost, this)) {}

Dialect::~Dialect() { innermost = outer_; }

Dialect& Dialect::current() { return *innermost; }

bool Dialect::is_emitting() { return innermost != nullptr && innermost->emits; }

const clang::ClassTemplateSpecializationDecl* as_library_class(
    clang::QualType type, llvm::StringRef name) {
  const auto* record =
      llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(
          type.isNull() ? nullptr : type->getAsCXXRecordDecl());
  const bool matches =
      record != nullptr && record->getName() == name &&
      record->getASTContext().getSourceManager().isInSystemHeader(
          record->getSpecializedTemplate()->getLocation());
  return matches ? record : nullptr;
}

clang::QualType unpacked_type(clang::ASTContext& context,
                              clang::QualType type) {
  const auto* packed = as_library_class(type, "__msl_packed");
  if (packed == nullptr) {
    return {};
  }
  const clang::TemplateArgumentList& arguments = packed->getTemplateArgs();
  return context.getExtVectorType(arguments[0].getAsType(),
                                  arguments[1].getAsIntegral().getZExtValue());
}

clang::Expr* make_vector(clang::Sema& sema, clang::QualType vector,
                         clang::MultiExprArg parts,
                         clang::SourceLocation location) {
  llvm::SmallVector<clang::Expr*> converted;
  for (clang::Expr* part : parts) {
    const clang::ExprResult result = converted_part(sema, part, vector);
    if (!result.isUsable()) {
      return nullptr;
    }
    converted.push_back(result.get());
  }
  clang::LookupResult found(sema, &sema.Context.Idents.get("__msl_make"),
                            location, clang::Sema::LookupOrdinaryName);
  sema.LookupQualifiedName(found, sema.Context.getTranslationUnitDecl());
  if (found.empty()) {
    return nullptr;
  }
  clang::TemplateArgumentListInfo arguments(location, location);
  arguments.addArgument(sema.getTrivialTemplateArgumentLoc(
      vector.getUnqualifiedType(), {}, location));
  const clang::ExprResult function =
      sema.BuildTemplateIdExpr({}, {}, found, false, &arguments);
  if (!function.isUsable()) {
    return nullptr;
  }
  const clang::ExprResult call = sema.BuildCallExpr(
      nullptr, function.get(), location, converted, parts.back()->getEndLoc());
  return call.isUsable() ? call.get() : nullptr;
}

}  // namespace metalloid::compiler
