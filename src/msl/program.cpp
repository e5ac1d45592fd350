#include "msl/program.h"

#include "base/embedded.h"
#include "base/format.h"
#include "msl/preprocessor.h"

namespace metalloid::msl {
namespace {

// Each declaration keeps a copy.
constexpr size_t max_scope_bytes = 1024;

bool is_function_or_import(const Declaration& declaration) {
  return declaration.kind == Declaration::Kind::function ||
         declaration.kind == Declaration::Kind::import;
}

bool is_type_name(std::string_view name, const Declaration& declaration) {
  return declaration.declares_type() &&
         (declaration.kind != Declaration::Kind::enumeration ||
          at(declaration.nodes, declaration.name_at).is(name));
}

void collect_items(const Declarations& declarations, const std::string& scope,
                   std::vector<Item>& items) {
  for (const Declaration& declaration : declarations) {
    if (declaration.kind != Declaration::Kind::scope) {
      items.push_back({&declaration, scope});
      continue;
    }
    std::string inner = scope;
    for (const Node& node : declaration.head()) {
      inner += node.is_name() ? node.text + "::" : "";
    }
    if (inner.size() > max_scope_bytes) {
      throw Fault{declaration.location(),
                  formatted("this namespace's full name has more than {} "
                            "characters. Shorten it",
                            max_scope_bytes)};
    }
    collect_items(declaration.members, inner, items);
  }
}

TokenStream preprocess_library(Target target, bool is_fast) {
  PreprocessOptions options{.file_name = "<metalloid>/stdlib.h"};
  options.defines[target == Target::cuda ? "__METALLOID_CUDA__"
                                         : "__METALLOID_CPU__"] = "1";
  if (is_fast) {
    options.defines["__FAST_MATH__"] = "1";
  }
  options.built_in = [](std::string_view name) {
    return find_embedded(prelude_files(), formatted("metal/{}", name));
  };
  TokenStream stream = preprocess("#include <stdlib.h>\n", options);
  for (std::string& file : stream.files) {
    std::erase_if(file, [](char c) { return c == '<' || c == '>'; });
    file = formatted("<metalloid>/metal/{}", file.substr(file.rfind('/') + 1));
  }
  return stream;
}

template <Target target, bool is_fast>
const Program& library_for() {
  // Never destroyed: freeing it would only slow the process's exit.
  static const Program& library =
      *new Program(preprocess_library(target, is_fast), {});
  return library;
}

}  // namespace

Program::Program(const TokenStream& stream, TemplateNames known_templates)
    : files(stream.files), templates(std::move(known_templates)) {
  Nodes nodes = build_tree(stream.tokens);
  group_angles(nodes, templates);
  declarations = scan_declarations(std::move(nodes));
  collect_items(declarations, "", items);
  for (const Item& item : items) {
    for (const std::string& name : item.declaration->names) {
      by_name_[name].push_back(&item);
      if (item.declaration->kind == Declaration::Kind::alias) {
        aliases_.insert(name);
      }
      if (!item.is_internal() && is_function_or_import(*item.declaration)) {
        functions_.insert(name);
      } else if (!item.is_internal() && is_type_name(name, *item.declaration)) {
        types_.insert(name);
      }
    }
  }
}

const std::vector<const Item*>& Program::named(std::string_view name) const {
  static const std::vector<const Item*> nothing;
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nothing : found->second;
}

bool Program::has_function(std::string_view name) const {
  return functions_.contains(name);
}

bool Program::has_type(std::string_view name) const {
  return types_.contains(name);
}

bool Program::has_alias(std::string_view name) const {
  return aliases_.contains(name);
}

std::string place_of(Location location, const std::vector<std::string>& files) {
  return formatted("{}:{}", files[location.file], location.line);
}

const Program& standard_library(Target target, Math math) {
  if (target == Target::cuda) {
    return math == Math::fast ? library_for<Target::cuda, true>()
                              : library_for<Target::cuda, false>();
  }
  return math == Math::fast ? library_for<Target::cpu, true>()
                            : library_for<Target::cpu, false>();
}

}  // namespace metalloid::msl
