#pragma once

#include <clang/AST/ExprCXX.h>
#include <clang/Sema/Sema.h>

namespace metalloid::compiler::check {

/// What the walks that mark a function share.
class Marker {
 protected:
  Marker(const clang::Sema& sema, clang::FunctionDecl& function)
      : sema_(sema), context_(function.getASTContext()), function_(function) {}

  /// Its body, and what a constructor initialises.
  std::vector<clang::Stmt*> roots() const;

  /// A lambda's body is a function of its own, and constants stay constants.
  static bool is_left_alone(const clang::Stmt* statement);
  bool is_librarys(const clang::Decl& declaration) const;

  /// Of a function that has this symbol.
  clang::Expr* call(llvm::StringRef name, clang::QualType result,
                    llvm::ArrayRef<clang::Expr*> arguments,
                    clang::SourceLocation place) const;

  /// `name(operand, numbers...)`, in the operand's place.
  clang::Expr* marked(llvm::StringRef name, clang::Expr* operand,
                      llvm::ArrayRef<uint64_t> numbers = {}) const;

  /// A mark's name for operands of this integer type.
  std::string sized(std::string_view mark, clang::QualType type) const;

  const clang::Sema& sema_;
  clang::ASTContext& context_;
  clang::FunctionDecl& function_;
};

}  // namespace metalloid::compiler::check
