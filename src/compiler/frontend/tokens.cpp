#include "compiler/frontend/tokens.h"

#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/LiteralSupport.h>
#include <clang/Lex/Preprocessor.h>

#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

namespace tok = clang::tok;

struct Limit {
  uint64_t most;
  const char* what;
  const char* remedy;
};

constexpr Limit token_limit = {uint64_t{1} << 23,
                               "the number of tokens after preprocessing",
                               "Look for a macro that multiplies its text"};
constexpr Limit expansion_limit = {uint64_t{1} << 21,
                                   "the number of uses of macros",
                                   "Look for a macro that multiplies its text"};
constexpr Limit include_limit = {50'000, "the number of included files",
                                 "Give the headers #pragma once"};
constexpr Limit nesting_limit = {256, "the nesting of brackets",
                                 "Move the inner parts to functions"};
// Clang walks the whole chain again for each link.
constexpr Limit swizzle_limit = {256,
                                 "the number of members or swizzles in a row",
                                 "Name a part of the chain"};

CompileError past(const Limit& limit, const Messages& messages,
                  clang::SourceLocation location) {
  return {messages.error_text(
              location,
              formatted("{} reached {}, and the limit is {}. {}", limit.what,
                        limit.most + 1, limit.most, limit.remedy)),
          limit.most + 1, limit.most};
}

/// Nothing may be thrown through Clang. So past a limit each macro and header
/// works one last time, and the preprocessor soon runs dry.
class GrowthWatch : public clang::PPCallbacks {
 public:
  explicit GrowthWatch(clang::Preprocessor& preprocessor)
      : preprocessor_(preprocessor) {}

  void MacroExpands(const clang::Token& name,
                    const clang::MacroDefinition& /*definition*/,
                    clang::SourceRange /*range*/,
                    const clang::MacroArgs* /*arguments*/) override {
    if (is_past(++expansions_, expansion_limit, name.getLocation())) {
      preprocessor_.appendMacroDirective(
          name.getIdentifierInfo(),
          new (preprocessor_.getPreprocessorAllocator()
                   .Allocate<clang::UndefMacroDirective>())
              clang::UndefMacroDirective(name.getLocation()));
    }
  }

  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind /*kind*/,
                        clang::FileID /*previous*/,
                        clang::SourceLocation location) override {
    const auto entry =
        preprocessor_.getSourceManager().getFileEntryRefForID(file);
    if (reason == LexedFileChangeReason::EnterFile && entry &&
        is_past(++includes_, include_limit, location)) {
      preprocessor_.getHeaderSearchInfo().MarkFileIncludeOnce(*entry);
    }
  }

  const Limit* passed = nullptr;
  clang::SourceLocation place;

 private:
  bool is_past(uint64_t count, const Limit& limit,
               clang::SourceLocation location) {
    if (count > limit.most && passed == nullptr) {
      passed = &limit;
      place = preprocessor_.getSourceManager().getExpansionLoc(location);
    }
    return passed != nullptr;
  }

  clang::Preprocessor& preprocessor_;
  uint64_t expansions_ = 0;
  uint64_t includes_ = 0;
};

tok::TokenKind closer_of(const clang::Token& token) {
  return token.is(tok::l_paren)    ? tok::r_paren
         : token.is(tok::l_square) ? tok::r_square
         : token.is(tok::l_brace)  ? tok::r_brace
                                   : tok::unknown;
}

}  // namespace

Tokens::Tokens(Instance& instance)
    : preprocessor_(instance.clang().getPreprocessor()) {
  read(instance);
  pair_brackets(instance);
  split();
}

void Tokens::read(Instance& instance) {
  auto owned = std::make_unique<GrowthWatch>(preprocessor_);
  const GrowthWatch& watch = *owned;
  preprocessor_.addPPCallbacks(std::move(owned));
  uint64_t members = 0;
  do {
    preprocessor_.Lex(tokens_.emplace_back());
    if (tokens_.back().is(tok::period) && ++members > swizzle_limit.most) {
      throw past(swizzle_limit, instance.messages(),
                 tokens_.back().getLocation());
    }
    members =
        tokens_.back().isOneOf(tok::period, tok::identifier) ? members : 0;
    if (watch.passed != nullptr) {
      throw past(*watch.passed, instance.messages(), watch.place);
    }
    if (tokens_.size() > token_limit.most) {
      throw past(token_limit, instance.messages(),
                 preprocessor_.getSourceManager().getExpansionLoc(
                     tokens_.back().getLocation()));
    }
  } while (tokens_.back().isNot(tok::eof));
  instance.files().throw_if_refused();
  instance.messages().throw_errors();
}

void Tokens::pair_brackets(Instance& instance) {
  const auto fail = [&](size_t index, const char* cause) {
    throw CompileError(instance.messages().error_text(
        tokens_[index].getLocation(),
        formatted("this '{}' {}", spelling(index), cause)));
  };
  std::vector<uint32_t> open;
  partners_.resize(tokens_.size());
  for (uint32_t index = 0; index < tokens_.size(); ++index) {
    const clang::Token& token = tokens_[index];
    partners_[index] = index;
    if (token.is(tok::unknown)) {
      fail(index, "is stray, or starts a literal that is never closed");
    } else if (closer_of(token) != tok::unknown) {
      open.push_back(index);
      if (open.size() > nesting_limit.most) {
        throw past(nesting_limit, instance.messages(), token.getLocation());
      }
    } else if (token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace)) {
      if (open.empty() || token.isNot(closer_of(tokens_[open.back()]))) {
        fail(index, "closes no bracket of its kind");
      }
      std::swap(partners_[index], partners_[open.back()]);
      open.pop_back();
    }
  }
  if (!open.empty()) {
    fail(open.back(), "is never closed");
  }
}

llvm::StringRef Tokens::word(size_t index) const {
  const clang::Token& token = (*this)[index];
  return token.isAnnotation() || token.isLiteral() ||
                 token.getIdentifierInfo() == nullptr
             ? llvm::StringRef()
             : token.getIdentifierInfo()->getName();
}

std::string Tokens::spelling(size_t index) const {
  const clang::Token& token = (*this)[index];
  return token.isAnnotation() ? "" : preprocessor_.getSpelling(token);
}

bool Tokens::opens_attribute(size_t index) const {
  return (*this)[index].is(tok::l_square) &&
         (*this)[index + 1].is(tok::l_square) &&
         partner(index) == partner(index + 1) + 1;
}

std::optional<size_t> Tokens::index_of(clang::SourceLocation location) const {
  if (indices_.empty()) {
    indices_.reserve(tokens_.size());
    for (uint32_t index = 0; index < tokens_.size(); ++index) {
      indices_.try_emplace(tokens_[index].getLocation(), index);
    }
  }
  const auto found = indices_.find(location);
  return location.isValid() && found != indices_.end()
             ? std::optional<size_t>(found->second)
             : std::nullopt;
}

/// Braces end a declaration only as a function's body, which follows its
/// parameters and which nothing but another declaration can follow.
size_t Tokens::end_of_declaration(size_t begin) const {
  bool has_parameters = false;
  for (size_t at = begin; at < size(); at = partner(at) + 1) {
    const clang::Token& token = tokens_[at];
    if (token.is(tok::semi)) {
      return at + 1;
    }
    if (token.is(tok::r_brace)) {
      return at;
    }
    if (token.isOneOf(tok::kw_struct, tok::kw_class, tok::kw_union,
                      tok::kw_enum)) {
      has_parameters = false;
    } else if (token.is(tok::l_paren) && at > begin) {
      has_parameters |= !tokens_[at - 1].isOneOf(
          tok::kw___attribute, tok::kw_alignas, tok::kw_decltype);
    } else if (token.is(tok::l_brace) && has_parameters) {
      const clang::Token& next = (*this)[partner(at) + 1];
      if (!next.isOneOf(tok::semi, tok::comma, tok::l_brace, tok::l_paren,
                        tok::period, tok::greater, tok::star, tok::plus,
                        tok::minus, tok::slash)) {
        return partner(at) + 1;
      }
    }
  }
  return size();
}

void Tokens::split() {
  for (size_t at = 0; at < size();) {
    size_t brace = at + (tokens_[at].is(tok::kw_inline) ? 1 : 0);
    if (tokens_[brace].is(tok::kw_namespace)) {
      while (!(*this)[brace].isOneOf(tok::l_brace, tok::semi, tok::eof)) {
        ++brace;
      }
    } else if (tokens_[at].is(tok::kw_extern) &&
               tokens_[at + 1].is(tok::string_literal)) {
      brace = at + 2;
    } else {
      brace = size();
    }
    if ((*this)[brace].is(tok::l_brace)) {
      at = brace + 1;
    } else if (tokens_[at].isOneOf(tok::r_brace, tok::semi) ||
               tokens_[at].isAnnotation()) {
      ++at;
    } else {
      declarations_.push_back({at, end_of_declaration(at)});
      at = declarations_.back().end;
    }
  }
}

std::optional<std::string> Tokens::instantiated_name(
    TokenRange declaration) const {
  if (tokens_[declaration.begin].isNot(tok::kw_template) ||
      tokens_[declaration.begin + 1].is(tok::less)) {
    return std::nullopt;
  }
  for (size_t at = declaration.begin; at < declaration.end; ++at) {
    if (word(at) != "host_name" || tokens_[at + 1].isNot(tok::l_paren)) {
      continue;
    }
    llvm::SmallVector<clang::Token> pieces;
    for (size_t piece = at + 2; piece < partner(at + 1); ++piece) {
      if (tokens_[piece].is(tok::string_literal)) {
        pieces.push_back(tokens_[piece]);
      }
    }
    if (!pieces.empty()) {
      return clang::StringLiteralParser(pieces, preprocessor_)
          .GetString()
          .str();
    }
  }
  return std::nullopt;
}

}  // namespace metalloid::compiler
