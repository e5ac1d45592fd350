#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "metalloid/compile_options.h"
#include "metalloid/source.h"
#include "msl/syntax/angles.h"
#include "msl/syntax/declarations.h"

namespace metalloid::msl {

using NameSet = std::unordered_set<std::string_view>;

/// A declaration at namespace scope.
struct Item {
  const Declaration* declaration = nullptr;

  /// "a::b::", without anonymous namespaces.
  std::string scope;

  /// In a namespace whose name starts with two underscores.
  bool is_internal() const { return scope.find("__") != std::string::npos; }
};

/// Scanned source, with its namespace-scope declarations by name.
struct Program {
  Program(const TokenStream& stream, TemplateNames known_templates);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const std::vector<const Item*>& named(std::string_view name) const;

  /// Whether a function of this name is declared outside internal namespaces.
  bool has_function(std::string_view name) const;
  bool has_type(std::string_view name) const;
  bool has_alias(std::string_view name) const;

  std::vector<std::string> files;
  TemplateNames templates;
  Declarations declarations;
  std::vector<Item> items;

 private:
  std::unordered_map<std::string_view, std::vector<const Item*>> by_name_;
  NameSet functions_;
  NameSet types_;
  NameSet aliases_;
};

/// "file:line".
std::string place_of(Location location, const std::vector<std::string>& files);

/// Our metal_stdlib, scanned once in a process for each target and mode.
const Program& standard_library(Target target, Math math);

}  // namespace metalloid::msl
