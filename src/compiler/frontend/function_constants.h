#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include <optional>

#include "compiler/source.h"
#include "metalloid/error.h"

namespace clang {
class Expr;
class Sema;
class VarDecl;
}  // namespace clang

namespace metalloid::compiler {

/// A source's `[[function_constant]]` variables. Each gets its value as it is
/// declared, and zero if it has none.
class FunctionConstants {
 public:
  using Variables = llvm::SetVector<const clang::VarDecl*>;

  explicit FunctionConstants(Constants values) : values_(std::move(values)) {}

  /// Its initialiser. Null, after an error, if it is no scalar or vector.
  clang::Expr* declare(clang::Sema& sema, clang::VarDecl& variable);

  bool contains(const clang::VarDecl& variable) const {
    return declared_.contains(&variable);
  }

  /// The value of `is_function_constant_defined(variable)`.
  clang::Expr* answer_query(clang::Sema& sema, clang::Expr& call,
                            const clang::VarDecl& variable);

  /// The constant that an expression is the answer for, or null.
  const clang::VarDecl* queried_by(const clang::Expr& expression) const {
    return queries_.lookup(&expression);
  }

  std::vector<msl::FunctionConstant> all() const;

  /// Throws ArgumentError for a value that fits no constant.
  void check_values() const;

  /// The same for a constant that is read, has no value, and is not queried.
  void check_reads(const Variables& read, const Variables& queried) const;

 private:
  struct Declared {
    msl::FunctionConstant constant;
    bool has_value = false;
  };

  Constants values_;
  llvm::MapVector<const clang::VarDecl*, Declared> declared_;
  llvm::DenseMap<const clang::Expr*, const clang::VarDecl*> queries_;
  std::optional<ArgumentError> misfit_;
};

}  // namespace metalloid::compiler
