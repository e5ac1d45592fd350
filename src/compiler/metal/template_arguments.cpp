#include "compiler/metal/template_arguments.h"

#include <clang/AST/DeclTemplate.h>
#include <llvm/ADT/StringExtras.h>

#include "base/format.h"

namespace metalloid::compiler::metal {
namespace {

using Argument = clang::TemplateArgument;

/// Clang's own printer would give the names that our dialect has for MSL's
/// vectors, halves and address spaces.
class Speller {
 public:
  Speller(Unit& unit, clang::SourceLocation place)
      : unit_(unit), context_(unit.sema().Context), place_(place) {}

  std::string list(llvm::ArrayRef<Argument> arguments) {
    llvm::SmallVector<std::string> texts;
    for (const Argument& argument : arguments) {
      if (argument.getKind() == Argument::Pack &&
          &argument != &arguments.back()) {
        refuse();
      }
      for (const Argument& element : argument.getKind() == Argument::Pack
                                         ? argument.pack_elements()
                                         : llvm::ArrayRef(argument)) {
        texts.push_back(spelt(element));
      }
    }
    return formatted("< {} >", llvm::join(texts, ", "));
  }

 private:
  [[noreturn]] void refuse() {
    unit_.fail(place_,
               "this launch needs a new entry on Metal, and a template "
               "argument of this kernel cannot be written in one. Use named "
               "types, integers and functions, and put a pack last");
  }

  std::string spelt(const Argument& argument) {
    switch (argument.getKind()) {
      case Argument::Type:
        return spelt(argument.getAsType());
      case Argument::Integral:
        return formatted("static_cast< {} >({}{})",
                         spelt(argument.getIntegralType()),
                         llvm::toString(argument.getAsIntegral(), 10),
                         argument.getAsIntegral().isUnsigned() ? "ul" : "");
      case Argument::Declaration:
        return (argument.getParamTypeForDecl()->isReferenceType() ||
                        argument.getAsDecl()->getType()->isArrayType()
                    ? ""
                    : "&") +
               spelt(*argument.getAsDecl());
      case Argument::NullPtr:
        return "nullptr";
      case Argument::Template:
        return spelt(*argument.getAsTemplate().getAsTemplateDecl());
      default:
        refuse();
    }
  }

  static std::string qualifiers_of(clang::QualType type) {
    const clang::LangAS space = type.getAddressSpace();
    if (space == clang::LangAS::opencl_constant) {
      return " constant";
    }
    return formatted("{}{}{}", type.isConstQualified() ? " const" : "",
                     type.isVolatileQualified() ? " volatile" : "",
                     space == clang::LangAS::opencl_global  ? " device"
                     : space == clang::LangAS::opencl_local ? " threadgroup"
                                                            : "");
  }

  /// `declarator` is what stands around the place of a name, so far.
  std::string spelt(clang::QualType written,
                    const std::string& declarator = "") {
    const clang::QualType type = written.getCanonicalType();
    if (const auto* array = context_.getAsConstantArrayType(type)) {
      return spelt(
          array->getElementType(),
          formatted("{}[{}]", enclosed(declarator), array->getZExtSize()));
    }
    const std::string rest = qualifiers_of(type) + declarator;
    if (type->isPointerType() || type->isReferenceType()) {
      const clang::QualType referent = type->getPointeeType();
      const bool is_thread =
          !has_space(referent) && !referent->isFunctionType();
      const std::string sigil = type->isPointerType()           ? "*"
                                : type->isLValueReferenceType() ? "&"
                                                                : "&&";
      return (is_thread ? "thread " : "") + spelt(referent, sigil + rest);
    }
    if (const auto* function = type->getAs<clang::FunctionProtoType>()) {
      llvm::SmallVector<std::string> parameters;
      for (const clang::QualType parameter : function->param_types()) {
        parameters.push_back(spelt(parameter));
      }
      return spelt(function->getReturnType(),
                   formatted("{}({})", enclosed(declarator),
                             llvm::join(parameters, ", ")));
    }
    return name_of(*type) + rest;
  }

  static std::string enclosed(const std::string& declarator) {
    return declarator.empty() || declarator.starts_with('[')
               ? declarator
               : "(" + declarator + ")";
  }

  std::string name_of(const clang::Type& type) {
    if (const auto* vector = type.getAs<clang::VectorType>()) {
      return formatted("::metal::vec< {}, {} >",
                       spelt(vector->getElementType()),
                       vector->getNumElements());
    }
    if (const clang::TagDecl* tag = type.getAsTagDecl()) {
      const clang::NamedDecl* alias = tag->getTypedefNameForAnonDecl();
      return spelt(alias != nullptr ? *alias : *tag);
    }
    if (!type.isBuiltinType() || type.isNullPtrType()) {
      refuse();
    }
    return type.isFloat16Type()    ? "half"
           : type.isBFloat16Type() ? "bfloat"
                                   : type.castAs<clang::BuiltinType>()
                                         ->getName(context_.getPrintingPolicy())
                                         .str();
  }

  std::string spelt(const clang::NamedDecl& declaration) {
    const clang::DeclContext* scope = declaration.getDeclContext();
    while (scope->isTransparentContext() || is_anonymous(*scope)) {
      scope = scope->getParent();
    }
    if (declaration.getIdentifier() == nullptr || scope->isFunctionOrMethod()) {
      refuse();
    }
    std::string text = scope->isTranslationUnit()
                           ? ""
                           : spelt(*llvm::cast<clang::NamedDecl>(scope));
    text += declaration.getName() == "__msl_packed"
                ? "::metal::packed_vec"
                : "::" + declaration.getNameAsString();
    if (const auto* record =
            llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(
                &declaration)) {
      // Apple's templates may lack the defaults that ours have.
      llvm::ArrayRef<Argument> given = record->getTemplateArgs().asArray();
      while (!given.empty() && given.back().getIsDefaulted()) {
        given = given.drop_back();
      }
      return text + list(given);
    }
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
    return function != nullptr && function->getPrimaryTemplate() != nullptr
               ? text +
                     list(function->getTemplateSpecializationArgs()->asArray())
               : text;
  }

  static bool is_anonymous(const clang::DeclContext& scope) {
    const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(&scope);
    return space != nullptr && space->isAnonymousNamespace();
  }

  Unit& unit_;
  clang::ASTContext& context_;
  clang::SourceLocation place_;
};

}  // namespace

std::string template_arguments_of(Unit& unit,
                                  const clang::FunctionDecl& instantiation) {
  return Speller(unit, instantiation.getLocation())
      .list(instantiation.getTemplateSpecializationArgs()->asArray());
}

}  // namespace metalloid::compiler::metal
