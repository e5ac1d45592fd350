#include "compiler/check/source/marker.h"

#include <clang/AST/Attr.h>

#include "compiler/frontend/dialect.h"

namespace metalloid::compiler::check {

std::vector<clang::Stmt*> Marker::roots() const {
  std::vector<clang::Stmt*> all = {function_.getBody()};
  if (auto* made = llvm::dyn_cast<clang::CXXConstructorDecl>(&function_)) {
    for (const clang::CXXCtorInitializer* initializer : made->inits()) {
      all.push_back(initializer->getInit());
    }
  }
  return all;
}

bool Marker::is_left_alone(const clang::Stmt* statement) {
  if (const auto* locals = llvm::dyn_cast_or_null<clang::DeclStmt>(statement)) {
    return llvm::all_of(locals->decls(), [](const clang::Decl* each) {
      const auto* variable = llvm::dyn_cast<clang::VarDecl>(each);
      return variable == nullptr || variable->isConstexpr();
    });
  }
  return statement == nullptr ||
         llvm::isa<clang::LambdaExpr, clang::ConstantExpr,
                   clang::UnaryExprOrTypeTraitExpr>(statement);
}

bool Marker::is_librarys(const clang::Decl& declaration) const {
  return is_in_library(sema_, declaration.getLocation());
}

clang::Expr* Marker::call(llvm::StringRef name, clang::QualType result,
                          llvm::ArrayRef<clang::Expr*> arguments,
                          clang::SourceLocation place) const {
  llvm::SmallVector<clang::QualType> types;
  for (const clang::Expr* argument : arguments) {
    types.push_back(argument->getType());
  }
  const clang::QualType type = context_.getFunctionType(result, types, {});
  auto* callee = clang::FunctionDecl::Create(
      context_, context_.getTranslationUnitDecl(), place, place,
      &context_.Idents.get(name), type, nullptr, clang::SC_Extern);
  llvm::SmallVector<clang::ParmVarDecl*> parameters;
  for (const clang::QualType parameter : types) {
    parameters.push_back(clang::ParmVarDecl::Create(
        context_, callee, place, place, nullptr, parameter, nullptr,
        clang::SC_None, nullptr));
  }
  callee->setParams(parameters);
  callee->addAttr(clang::AsmLabelAttr::CreateImplicit(context_, name));
  clang::Expr* pointer = clang::ImplicitCastExpr::Create(
      context_, context_.getPointerType(type), clang::CK_FunctionToPointerDecay,
      new (context_) clang::DeclRefExpr(context_, callee, false, type,
                                        clang::VK_LValue, place),
      nullptr, clang::VK_PRValue, {});
  return clang::CallExpr::Create(context_, pointer, arguments, result,
                                 clang::VK_PRValue, place, {});
}

clang::Expr* Marker::marked(llvm::StringRef name, clang::Expr* operand,
                            llvm::ArrayRef<uint64_t> numbers) const {
  llvm::SmallVector<clang::Expr*> arguments = {operand};
  for (const uint64_t number : numbers) {
    arguments.push_back(
        clang::IntegerLiteral::Create(context_, llvm::APInt(64, number),
                                      context_.LongTy, operand->getExprLoc()));
  }
  return call(name, operand->getType(), arguments, operand->getExprLoc());
}

std::string Marker::sized(std::string_view mark, clang::QualType type) const {
  return std::string(mark) + (type->isSignedIntegerType() ? "i" : "u") +
         std::to_string(context_.getTypeSize(type));
}

}  // namespace metalloid::compiler::check
