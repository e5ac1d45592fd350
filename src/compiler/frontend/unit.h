#pragma once

#include <clang/Parse/Parser.h>

#include <memory>
#include <optional>

#include "compiler/frontend/dialect.h"
#include "compiler/frontend/instance.h"
#include "compiler/frontend/respelling.h"
#include "compiler/frontend/tokens.h"

namespace metalloid::compiler {

/// One run of Clang over a source: its tokens, and then its AST. Templates'
/// functions are not instantiated until they are asked for. The input must
/// outlive it.
class Unit {
 public:
  /// Preprocesses. Throws CompileError as Tokens does.
  Unit(const msl::SourceInput& input, const Constants& constants,
       Instance::Purpose purpose);
  ~Unit();

  /// Call it once. Errors are left in messages().
  void parse(llvm::ArrayRef<Omission> omissions);

  const Tokens& tokens() const { return *tokens_; }
  Instance& instance() { return instance_; }
  Messages& messages() { return instance_.messages(); }
  Dialect& dialect() { return dialect_; }
  clang::Sema& sema() { return instance_.clang().getSema(); }

  /// Whether division may trade exactness for speed.
  bool may_approximate() const;

  /// The source's declarations at namespace scope, valid or not, in order. A
  /// function template is followed by its instantiations that have host names.
  const std::vector<clang::NamedDecl*>& declarations() const {
    return declarations_;
  }

  /// The index of the token at a place in the AST.
  std::optional<size_t> token_of(clang::SourceLocation location) const {
    return tokens_->index_of(location);
  }

  /// Throws CompileError.
  [[noreturn]] void fail(clang::SourceLocation location, llvm::StringRef cause);

 private:
  class MathPragmas;

  void list_declarations(clang::DeclContext& scope);

  Math math_;
  Instance instance_;
  Dialect dialect_;
  std::unique_ptr<clang::Parser> parser_;
  MathPragmas* pragmas_;
  std::optional<Tokens> tokens_;
  std::vector<clang::Token> respelt_;
  std::vector<clang::NamedDecl*> declarations_;
};

/// The name that the host launches it by, if it is a kernel.
std::optional<std::string> kernel_name_of(const clang::NamedDecl& declaration);

}  // namespace metalloid::compiler
