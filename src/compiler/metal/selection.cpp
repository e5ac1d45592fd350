#include "compiler/metal/selection.h"

#include <clang/AST/DeclTemplate.h>
#include <llvm/ADT/StringMap.h>

namespace metalloid::compiler::metal {
namespace {

/// Finds what to keep by name, and not by what the kernel reaches: the
/// templates that stay must still parse, and each overload must still be a
/// candidate.
class Selection {
 public:
  Selection(const ParsedKernel& kernel, const std::string& name,
            bool is_replaced)
      : unit_(*kernel.unit),
        tokens_(unit_.tokens()),
        function_(*kernel.function),
        is_replaced_(is_replaced),
        is_kept_(tokens_.declarations().size()),
        is_optional_(tokens_.declarations().size()) {
    for (const Excision& excision : kernel.excisions) {
      excised_[excision.range.begin] = excision.range.end;
    }
    sort_declarations();
    for (auto [index, range] : llvm::enumerate(tokens_.declarations())) {
      const bool is_site = tokens_.instantiated_name(range) == name;
      if (is_site && is_replaced) {
        // Of an instantiation only the template arguments stay, without
        // aliases.
        for (size_t at = range.begin; at < range.end; ++at) {
          mention(functions_, tokens_.word(at));
        }
      } else if (is_site || !(is_instantiation(range) || is_optional_[index] ||
                              excised_.contains(range.begin))) {
        keep(index);
      }
    }
    if (is_replaced) {
      pending_.push_back(
          declaration_at(unit_, definition_of(kernel).getLocation()));
    }
  }

  std::vector<bool> close() && {
    // Ranged loops and structured bindings call these without naming them.
    for (const char* name : {"begin", "end", "get"}) {
      mention(functions_, name);
    }
    while (!pending_.empty()) {
      const TokenRange range = tokens_.declarations()[pending_.pop_back_val()];
      for (size_t at = range.begin; at < range.end;
           at = std::max(at + 1, excised_.lookup(at))) {
        mention(functions_, tokens_.word(at));
        mention(aliases_, tokens_.word(at));
      }
    }
    return std::move(is_kept_);
  }

 private:
  using Names = llvm::StringMap<llvm::SmallVector<size_t>>;

  bool is_instantiation(TokenRange range) const {
    const size_t first =
        range.begin + (tokens_[range.begin].is(clang::tok::kw_extern) ? 1 : 0);
    return tokens_[first].is(clang::tok::kw_template) &&
           tokens_[first + 1].isNot(clang::tok::less);
  }

  bool is_own(const clang::NamedDecl& declaration) const {
    return clang::declaresSameEntity(&declaration, &function_) ||
           clang::declaresSameEntity(&declaration,
                                     function_.getPrimaryTemplate());
  }

  /// A variable may well have the name of a kernel.
  static bool is_unused_kernel(const clang::NamedDecl& declaration) {
    const clang::FunctionDecl* function = declaration.getAsFunction();
    if (function == nullptr || attribute_of(*function, "kernel") == nullptr) {
      return false;
    }
    const auto* generic = function->getDescribedFunctionTemplate();
    return generic == nullptr
               ? !function->isReferenced()
               : llvm::none_of(generic->specializations(),
                               std::mem_fn(&clang::Decl::isReferenced));
  }

  static bool is_needed_only_by_name(const clang::NamedDecl& declaration) {
    return declaration.getIdentifier() != nullptr &&
           !declaration.isCXXClassMember() &&
           llvm::isa<clang::FunctionDecl, clang::FunctionTemplateDecl,
                     clang::TypedefNameDecl, clang::TypeAliasTemplateDecl>(
               declaration);
  }

  void sort_declarations() {
    for (const clang::NamedDecl* each : unit_.declarations()) {
      const size_t index = declaration_at(unit_, each->getLocation());
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(each);
      if (index == is_kept_.size() ||
          (function != nullptr && function->isTemplateInstantiation())) {
        continue;
      }
      if (is_own(*each) ? !is_replaced_ : !is_needed_only_by_name(*each)) {
        keep(index);
        continue;
      }
      is_optional_[index] = true;
      if (!is_own(*each) && !is_unused_kernel(*each)) {
        Names& names = each->getAsFunction() != nullptr ? functions_ : aliases_;
        names[each->getName()].push_back(index);
      }
    }
  }

  void keep(size_t index) {
    if (!is_kept_[index]) {
      is_kept_[index] = true;
      pending_.push_back(index);
    }
  }

  void mention(Names& names, llvm::StringRef name) {
    if (const auto found = names.find(name); found != names.end()) {
      for (const size_t index : found->second) {
        keep(index);
      }
      names.erase(found);
    }
  }

  const Unit& unit_;
  const Tokens& tokens_;
  const clang::FunctionDecl& function_;
  bool is_replaced_;
  std::vector<bool> is_kept_;
  std::vector<bool> is_optional_;

  /// From the first token of each excision to its end.
  llvm::DenseMap<size_t, size_t> excised_;

  /// Those that are kept as soon as they are named.
  Names functions_;
  Names aliases_;

  /// Declarations whose names have yet to be followed.
  llvm::SmallVector<size_t> pending_;
};

}  // namespace

const clang::FunctionDecl& definition_of(const ParsedKernel& kernel) {
  const clang::FunctionDecl* pattern =
      kernel.function->getTemplateInstantiationPattern();
  return pattern != nullptr ? *pattern : *kernel.function;
}

size_t declaration_at(const Unit& unit, clang::SourceLocation location) {
  const std::vector<TokenRange>& all = unit.tokens().declarations();
  const size_t token = unit.token_of(location).value_or(unit.tokens().size());
  return llvm::partition_point(
             all, [&](const TokenRange& each) { return each.end <= token; }) -
         all.begin();
}

std::vector<bool> declarations_for(const ParsedKernel& kernel,
                                   const std::string& name, bool is_replaced) {
  return Selection(kernel, name, is_replaced).close();
}

}  // namespace metalloid::compiler::metal
