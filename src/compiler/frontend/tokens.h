#pragma once

#include <clang/Lex/Token.h>
#include <llvm/ADT/DenseMap.h>

#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/instance.h"

namespace metalloid::compiler {

/// Indices of tokens, without `end`.
struct TokenRange {
  size_t begin = 0;
  size_t end = 0;

  bool contains(size_t index) const { return index >= begin && index < end; }
};

/// A whole source after preprocessing, in MSL's own spelling. A pragma that the
/// parser heeds is an annotation token.
class Tokens {
 public:
  /// Throws CompileError for a fault of preprocessing, a bracket with no
  /// partner, and a source past the limits.
  explicit Tokens(Instance& instance);

  /// Without the token that ends the file, which is also found past the end.
  size_t size() const { return tokens_.size() - 1; }
  const clang::Token& operator[](size_t index) const {
    return tokens_[std::min(index, size())];
  }

  /// An identifier's or keyword's text, else empty.
  llvm::StringRef word(size_t index) const;
  std::string spelling(size_t index) const;

  /// For a bracket, its partner. Otherwise `index` itself.
  size_t partner(size_t index) const { return partners_[index]; }

  /// Whether `[[` starts here.
  bool opens_attribute(size_t index) const;
  std::optional<size_t> index_of(clang::SourceLocation location) const;

  /// The declarations at namespace scope, inside namespaces too, in order.
  const std::vector<TokenRange>& declarations() const { return declarations_; }

  /// The name that a `template [[host_name(...)]]` instantiates a kernel as.
  std::optional<std::string> instantiated_name(TokenRange declaration) const;

 private:
  void read(Instance& instance);
  void pair_brackets(Instance& instance);
  size_t end_of_declaration(size_t begin) const;
  void split();

  clang::Preprocessor& preprocessor_;
  std::vector<clang::Token> tokens_;
  std::vector<uint32_t> partners_;
  std::vector<TokenRange> declarations_;
  mutable llvm::DenseMap<clang::SourceLocation, uint32_t> indices_;
};

}  // namespace metalloid::compiler
