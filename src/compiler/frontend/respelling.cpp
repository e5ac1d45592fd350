#include "compiler/frontend/respelling.h"

#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>

#include "base/format.h"
#include "compiler/entry.h"

namespace metalloid::compiler {
namespace {

namespace tok = clang::tok;

constexpr llvm::StringLiteral annotation_prefix = "msl.";

bool takes_constants(llvm::StringRef name) {
  return llvm::is_contained(
      {"buffer", "texture", "sampler", "threadgroup", "function_constant",
       "max_total_threads_per_threadgroup", "required_threads_per_threadgroup"},
      name);
}

/// Clang ignores the attributes that are not listed.
bool is_msl_attribute(llvm::StringRef name) {
  return takes_constants(name) || msl::built_in_named(name) ||
         llvm::is_contained(
             {"kernel", "host_name", "vertex", "fragment", "object", "mesh",
              "intersection", "visible", "stage_in", "vertex_id", "instance_id",
              "position"},
             name);
}

/// Why a keyword cannot be used, or null.
const char* objection_to(const clang::Token& token, const clang::Token& next) {
  switch (token.getKind()) {
    case tok::kw_long:
      return next.is(tok::kw_long) || next.is(tok::kw_double)
                 ? "Metal has no 'long long' or 'long double'. Use long, which "
                   "has 64 bits, or float"
                 : nullptr;
    case tok::kw___int128:
      return "Metal has no 128-bit integers. Use two ulongs, and mulhi";
    case tok::kw_goto:
      return "Metal has no goto. Use a loop with break";
    case tok::kw_virtual:
      return "Metal has no virtual functions or bases. Use a template";
    case tok::kw_new:
      return "Metal has no 'new'. Use an array, or a buffer";
    case tok::kw_thread_local:
    case tok::kw___thread:
      return "Metal has no thread_local. Use a local variable";
    case tok::kw_asm:
      return "'asm' is not supported";
    default:
      return nullptr;
  }
}

class Respeller {
 public:
  Respeller(const Tokens& tokens, clang::Preprocessor& preprocessor)
      : tokens_(tokens), preprocessor_(preprocessor) {
    result.reserve(tokens.size() + 1);
  }

  void add(TokenRange range) {
    for (size_t at = range.begin; at < range.end;) {
      place_ = tokens_[at].getLocation();
      at = tokens_.opens_attribute(at) ? add_attributes(at) : add_token(at);
    }
  }

  void add_trap(TokenRange body) {
    result.push_back(tokens_[body.begin]);
    place_ = tokens_[body.begin].getLocation();
    put(tok::identifier, "__builtin_trap");
    for (const tok::TokenKind kind : {tok::l_paren, tok::r_paren, tok::semi}) {
      put(kind);
    }
    result.push_back(tokens_[body.end - 1]);
  }

  std::vector<clang::Token> result;

 private:
  void put(tok::TokenKind kind, llvm::StringRef word = {}) {
    clang::Token& token = result.emplace_back();
    token.startToken();
    token.setKind(kind);
    token.setLocation(place_);
    token.setLength(1);
    if (!word.empty()) {
      token.setIdentifierInfo(
          &preprocessor_.getIdentifierTable().get(word, kind));
    }
  }

  /// `arguments` are without their parentheses.
  void annotate(llvm::StringRef name, TokenRange arguments = {}) {
    put(tok::kw___attribute, "__attribute__");
    put(tok::l_paren);
    put(tok::l_paren);
    put(tok::identifier, "annotate");
    put(tok::l_paren);
    put(tok::string_literal);
    const bool is_host_name = name == "host_name";
    preprocessor_.CreateString(
        ("\"" + annotation_prefix + name + (is_host_name ? "=" : "") + "\"")
            .str(),
        result.back());
    if (is_host_name) {
      add_host_name(arguments);
    } else if (takes_constants(name) && arguments.begin < arguments.end) {
      put(tok::comma);
      add(arguments);
    }
    for (int count = 0; count < 3; ++count) {
      put(tok::r_paren);
    }
  }

  /// The pieces join the annotation's own literal.
  void add_host_name(TokenRange pieces) {
    for (size_t at = pieces.begin; at < pieces.end; ++at) {
      if (tokens_[at].is(tok::string_literal)) {
        result.push_back(tokens_[at]);
      } else if (!tokens_[at].isOneOf(tok::l_paren, tok::r_paren)) {
        refuse(at, "host_name takes string literals only");
      }
    }
  }

  /// Takes a whole run of `[[...]]`. Those that stay C++'s must come first.
  size_t add_attributes(size_t at) {
    llvm::SmallVector<size_t> ours;
    for (; tokens_.opens_attribute(at); at = tokens_.partner(at) + 1) {
      const size_t end = tokens_.partner(at + 1);
      for (size_t item = at + 2; item < end;) {
        size_t comma = item;
        while (comma < end && tokens_[comma].isNot(tok::comma)) {
          comma = tokens_.partner(comma) + 1;
        }
        if (is_msl_attribute(tokens_.word(item))) {
          ours.push_back(item);
        } else {
          result.insert(result.end(), {tokens_[at], tokens_[at + 1]});
          for (size_t part = item; part < comma; ++part) {
            result.push_back(tokens_[part]);
          }
          result.insert(result.end(), {tokens_[end], tokens_[end + 1]});
        }
        item = comma + 1;
      }
    }
    for (const size_t item : ours) {
      place_ = tokens_[item].getLocation();
      annotate(tokens_.word(item),
               tokens_[item + 1].is(tok::l_paren)
                   ? TokenRange{item + 2, tokens_.partner(item + 1)}
                   : TokenRange{});
    }
    return at;
  }

  size_t add_token(size_t at) {
    const llvm::StringRef word = tokens_.word(at);
    if (word.empty()) {
      result.push_back(tokens_[at]);
    } else if (word == "device") {
      put(tok::kw___global, "__global");
    } else if (word == "threadgroup") {
      put(tok::kw___local, "__local");
    } else if (word == "thread") {
      put(tok::kw___private, "__private");
    } else if (word == "constant") {
      put(tok::kw_const, "const");
      put(tok::kw___constant, "__constant");
    } else if (word == "kernel" || word == "vertex" || word == "fragment") {
      annotate(word);
    } else if (word == "coherent" && is_qualifier(at)) {
      return add_coherent(at);
    } else if (word == "alignas" && tokens_.word(at - 1) == "threadgroup") {
      // Unlike C++'s, C's may stand among the specifiers.
      put(tok::kw__Alignas, "_Alignas");
    } else {
      if (const char* cause = objection_to(tokens_[at], tokens_[at + 1])) {
        refuse(at, cause);
      }
      result.push_back(tokens_[at]);
    }
    return at + 1;
  }

  /// `coherent` is no keyword, so a variable may have that name.
  bool is_qualifier(size_t at) const {
    return tokens_[at + 1].is(tok::l_paren)
               ? llvm::is_contained({"device", "threadgroup", "system"},
                                    tokens_.word(at + 2))
               : tokens_.word(at - 1) == "device" ||
                     !tokens_.word(at + 1).empty();
  }

  /// A fence orders plain accesses on every target, so it needs no more.
  size_t add_coherent(size_t at) {
    if (tokens_[at + 1].isNot(tok::l_paren)) {
      return at + 1;
    }
    if (tokens_.word(at + 2) == "system") {
      refuse(at, "coherent(system) is not supported");
    }
    return tokens_.partner(at + 1) + 1;
  }

  void refuse(size_t at, llvm::StringRef cause) {
    const clang::SourceLocation location = tokens_[at].getLocation();
    if (!preprocessor_.getSourceManager().isInSystemHeader(location)) {
      report_error(preprocessor_.getDiagnostics(), location, cause);
    }
  }

  const Tokens& tokens_;
  clang::Preprocessor& preprocessor_;
  clang::SourceLocation place_;
};

}  // namespace

std::vector<clang::Token> respelt(const Tokens& tokens,
                                  llvm::ArrayRef<Omission> omissions,
                                  clang::Preprocessor& preprocessor) {
  Respeller respeller(tokens, preprocessor);
  size_t next = 0;
  for (const Omission& omission : omissions) {
    respeller.add({next, omission.range.begin});
    if (omission.is_body) {
      respeller.add_trap(omission.range);
    }
    next = omission.range.end;
  }
  respeller.add({next, tokens.size()});
  respeller.result.push_back(tokens[tokens.size()]);
  return std::move(respeller.result);
}

llvm::StringRef name_of(const clang::AnnotateAttr& attribute) {
  llvm::StringRef text = attribute.getAnnotation();
  return text.consume_front(annotation_prefix) ? text.split('=').first : "";
}

const clang::AnnotateAttr* attribute_of(const clang::Decl& declaration,
                                        llvm::StringRef name) {
  // Of a template's and its instantiation's, the later one holds.
  const clang::AnnotateAttr* found = nullptr;
  for (const auto* each : declaration.specific_attrs<clang::AnnotateAttr>()) {
    found = name_of(*each) == name ? each : found;
  }
  return found;
}

std::optional<llvm::StringRef> host_name_of(const clang::Decl& declaration) {
  const clang::AnnotateAttr* attribute = attribute_of(declaration, "host_name");
  if (attribute == nullptr) {
    return std::nullopt;
  }
  return attribute->getAnnotation().split('=').second;
}

}  // namespace metalloid::compiler
