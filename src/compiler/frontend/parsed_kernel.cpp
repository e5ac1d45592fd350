#include "compiler/frontend/parsed_kernel.h"

#include <clang/AST/DeclFriend.h>
#include <llvm/ADT/StringMap.h>

#include <map>

#include "base/format.h"
#include "compiler/frontend/textures/resource_types.h"
#include "compiler/frontend/unsupported.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

constexpr int most_messages_joined = 5;

/// Widens what is left out, after each parse that had errors.
class Quarantine {
 public:
  explicit Quarantine(std::string kernel) : kernel_(std::move(kernel)) {}

  /// Throws the kernel's own errors, and those that no kernel can do without.
  void isolate_errors(Unit& unit) {
    unit_ = &unit;
    survey();
    added_.clear();
    for (const Message& error : unit.messages().errors) {
      isolate(error);
    }
    if (added_.empty()) {
      unit.messages().throw_errors();
    }
    // NOLINTNEXTLINE(modernize-loop-convert): it grows as it is walked.
    for (size_t index = 0; index < added_.size(); ++index) {
      const Excision excision = excisions_.at(added_[index].first);
      if (excision.range.begin < kernel_range_.end &&
          kernel_range_.begin < excision.range.end) {
        fail(excision);
      }
      if (!excision.is_body) {
        withdraw_names(excision);
      }
    }
  }

  std::vector<Excision> excisions() const {
    std::vector<Excision> outermost;
    for (const auto& [begin, excision] : excisions_) {
      if (outermost.empty() || begin >= outermost.back().range.end) {
        outermost.push_back(excision);
      }
    }
    return outermost;
  }

  [[noreturn]] static void fail(const Excision& excision) {
    throw CompileError(llvm::StringRef(excision.message).rtrim('\n').str());
  }

 private:
  const Tokens& tokens() const { return unit_->tokens(); }

  TokenRange declaration_at(size_t token) const {
    const auto found = llvm::partition_point(
        tokens().declarations(),
        [&](const TokenRange& each) { return each.end <= token; });
    return found != tokens().declarations().end() && found->contains(token)
               ? *found
               : TokenRange{};
  }

  void add_bodies(const clang::Decl* declaration) {
    if (const auto* befriended =
            llvm::dyn_cast<clang::FriendDecl>(declaration)) {
      declaration = befriended->getFriendDecl();
    }
    if (const auto* generic =
            llvm::dyn_cast_or_null<clang::TemplateDecl>(declaration)) {
      declaration = generic->getTemplatedDecl();
    }
    if (const auto* function =
            llvm::dyn_cast_or_null<clang::FunctionDecl>(declaration)) {
      const clang::Stmt* body = function->getBody();
      const auto open =
          body != nullptr ? unit_->token_of(body->getBeginLoc()) : std::nullopt;
      if (open && tokens()[*open].is(clang::tok::l_brace)) {
        bodies_[tokens().partner(*open) + 1] = *open;
      }
    } else if (const auto* record =
                   llvm::dyn_cast_or_null<clang::CXXRecordDecl>(declaration)) {
      for (const clang::Decl* member : record->decls()) {
        add_bodies(member);
      }
    }
  }

  void survey() {
    declared_.clear();
    for (const clang::NamedDecl* declaration : unit_->declarations()) {
      add_bodies(declaration);
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      const auto token = unit_->token_of(declaration->getLocation());
      if (!token ||
          (function != nullptr && function->isTemplateInstantiation())) {
        continue;
      }
      declared_[*token] = declaration;
      if (kernel_name_of(*declaration) == kernel_) {
        kernel_range_ = declaration_at(*token);
      }
    }
    for (const TokenRange& range : tokens().declarations()) {
      if (tokens().instantiated_name(range) == kernel_) {
        kernel_range_ = range;
      }
    }
  }

  /// The body that holds the token, or else the whole declaration.
  Omission extent_at(size_t token) const {
    const auto body = bodies_.upper_bound(token);
    if (body != bodies_.end() && body->second <= token &&
        !excisions_.contains(body->second)) {
      return {{body->second, body->first}, true};
    }
    return {declaration_at(token)};
  }

  bool is_left_out(size_t token) const {
    return llvm::any_of(excisions_, [&](const auto& each) {
      return each.second.range.contains(token);
    });
  }

  /// What an earlier excision did to this code, so that the first cause shows.
  const Excision* earlier_cause(TokenRange range) const {
    const auto inner = excisions_.lower_bound(range.begin);
    if (inner != excisions_.end() && range.contains(inner->first) &&
        llvm::none_of(added_, [&](const auto& each) {
          return each.first == inner->first;
        })) {
      return &inner->second;
    }
    for (size_t at = range.begin; at < range.end; ++at) {
      const auto found = withdrawn_.find(tokens().word(at));
      if (found != withdrawn_.end()) {
        return &found->second;
      }
    }
    return nullptr;
  }

  void isolate(const Message& error) {
    std::optional<size_t> token = unit_->token_of(error.origin);
    if (!token || declaration_at(*token).end == 0) {
      token =
          std::max<size_t>(unit_->token_of(error.progress).value_or(1), 1) - 1;
    }
    for (auto& [begin, messages] : added_) {
      Excision& known = excisions_.at(begin);
      if (known.range.contains(*token)) {
        if (messages != 0 && messages < most_messages_joined) {
          ++messages;
          known.message += error.text;
        }
        return;
      }
    }
    Excision excision = {extent_at(*token), error.text};
    if (excision.range.end == 0) {
      fail(excision);
    }
    const auto culprit = unit_->token_of(error.location);
    const auto refusal =
        culprit ? refusal_of(tokens().word(*culprit)) : std::nullopt;
    if (refusal) {
      excision.message = unit_->messages().error_text(error.location, *refusal);
      excision.is_unsupported = true;
      add(excision, 0);
    } else if (const Excision* cause = earlier_cause(excision.range)) {
      add({{excision}, cause->message, cause->is_unsupported}, 0);
    } else {
      add(excision, 1);
    }
  }

  /// `messages` is 0 if later errors in it would only repeat the cause.
  void add(const Excision& excision, int messages) {
    if (excisions_.try_emplace(excision.range.begin, excision).second) {
      added_.emplace_back(excision.range.begin, messages);
    }
  }

  bool has_namesake(const clang::NamedDecl& declaration,
                    TokenRange range) const {
    const clang::DeclarationName name = declaration.getDeclName();
    const auto is_in = [&](const clang::DeclContext& scope) {
      return llvm::any_of(scope.lookup(name), [](const clang::Decl* other) {
        return other->isFromASTFile();
      });
    };
    clang::ASTContext& context = declaration.getASTContext();
    const clang::DeclContext& global = *context.getTranslationUnitDecl();
    const auto* library = global.lookup(&context.Idents.get("metal"))
                              .find_first<clang::NamespaceDecl>();
    return is_in(global) || (library != nullptr && is_in(*library)) ||
           llvm::any_of(declared_, [&](const auto& other) {
             return !range.contains(other.first) &&
                    other.second->getDeclName() == name;
           });
  }

  /// Without a declaration, its name may find another in silence: an overload,
  /// or the template that it specialised. So all that use the name go too.
  void withdraw_names(const Excision& excision) {
    bool is_named = false;
    for (auto each = declared_.lower_bound(excision.range.begin);
         each != declared_.end() && each->first < excision.range.end; ++each) {
      const clang::NamedDecl& declaration = *each->second;
      if (declaration.getIdentifier() == nullptr) {
        continue;
      }
      is_named = true;
      const clang::FunctionDecl* function = declaration.getAsFunction();
      if (kernel_name_of(declaration)) {
        continue;
      }
      withdrawn_.try_emplace(declaration.getName(), excision);
      // No call that can be compiled has an argument of an unsupported type.
      if ((function == nullptr || !excision.is_unsupported) &&
          has_namesake(declaration, excision.range)) {
        leave_out_users(declaration.getName(), excision);
      }
    }
    const bool is_instantiation =
        tokens()[excision.range.begin].is(clang::tok::kw_template) &&
        tokens()[excision.range.begin + 1].isNot(clang::tok::less);
    if (!is_named && !excision.is_unsupported && !is_instantiation) {
      fail(excision);
    }
  }

  void leave_out_users(llvm::StringRef name, const Excision& cause) {
    for (size_t at = 0; at < tokens().size(); ++at) {
      if (tokens().word(at) == name && !declared_.contains(at) &&
          !is_left_out(at)) {
        if (const Omission user = extent_at(at); user.range.end != 0) {
          add({user, cause.message, cause.is_unsupported}, 0);
        }
      }
    }
  }

  std::string kernel_;
  Unit* unit_ = nullptr;
  TokenRange kernel_range_;

  /// From the end of each function's body to its start.
  std::map<size_t, size_t> bodies_;

  /// By the token of the name.
  std::map<size_t, const clang::NamedDecl*> declared_;

  /// By their first tokens.
  std::map<size_t, Excision> excisions_;

  /// Those of the latest parse, each with its number of messages.
  std::vector<std::pair<size_t, int>> added_;
  llvm::StringMap<Excision> withdrawn_;
};

void refuse_other_stage(Unit& unit, const std::string& name) {
  for (const clang::NamedDecl* declaration : unit.declarations()) {
    if (declaration->getIdentifier() == nullptr ||
        (declaration->getName() != name &&
         host_name_of(*declaration) != name)) {
      continue;
    }
    for (const char* stage :
         {"vertex", "fragment", "object", "mesh", "intersection", "visible"}) {
      if (attribute_of(*declaration, stage) != nullptr) {
        unit.fail(declaration->getLocation(),
                  formatted("'{}': Metalloid does not support {} functions. "
                            "Only a kernel can be launched",
                            name, stage));
      }
    }
  }
}

std::vector<Omission> omissions_of(const Tokens& tokens,
                                   const std::string& kernel,
                                   const std::vector<Excision>& excisions) {
  std::map<size_t, Omission> sorted;
  for (const Omission& omission : other_instantiations(tokens, kernel)) {
    sorted[omission.range.begin] = omission;
  }
  for (const Omission& omission : excisions) {
    sorted[omission.range.begin] = omission;
  }
  const auto omissions = llvm::make_second_range(sorted);
  return {omissions.begin(), omissions.end()};
}

}  // namespace

std::vector<Omission> other_instantiations(
    const Tokens& tokens, const std::optional<std::string>& kept) {
  std::vector<Omission> omissions;
  for (const TokenRange& range : tokens.declarations()) {
    const std::optional<std::string> name = tokens.instantiated_name(range);
    if (name && name != kept) {
      omissions.push_back({range});
    }
  }
  return omissions;
}

ParsedKernel parse_kernel(const msl::SourceInput& input,
                          const std::string& name, const Constants& constants,
                          Instance::Purpose purpose) {
  Quarantine quarantine(name);
  ParsedKernel parsed;
  while (true) {
    parsed.unit = std::make_unique<Unit>(input, constants, purpose);
    Unit& unit = *parsed.unit;
    unit.parse(omissions_of(unit.tokens(), name, parsed.excisions));
    refuse_other_stage(unit, name);
    // This is the cause of any error in their use, so it comes first.
    for (const clang::NamedDecl* declaration : unit.declarations()) {
      if (kernel_name_of(*declaration) == name) {
        refuse_held_resources(unit, *declaration->getAsFunction());
      }
    }
    if (unit.messages().errors.empty()) {
      break;
    }
    quarantine.isolate_errors(unit);
    parsed.excisions = quarantine.excisions();
    parsed.unit.reset();
  }
  for (clang::NamedDecl* declaration : parsed.unit->declarations()) {
    if (kernel_name_of(*declaration) == name) {
      parsed.function = llvm::cast<clang::FunctionDecl>(declaration);
      return parsed;
    }
  }
  // A declaration that could not be read at all may have been the kernel.
  for (const Excision& excision : parsed.excisions) {
    for (size_t at = excision.range.begin;
         !excision.is_body && at < excision.range.end; ++at) {
      if (parsed.unit->tokens().word(at) == name) {
        Quarantine::fail(excision);
      }
    }
  }
  throw ArgumentError(formatted("[kernel] {} has no kernel named '{}'.",
                                input.file_name, name));
}

}  // namespace metalloid::compiler
