#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// One declaration in a namespace or class.
struct Declaration {
  enum class Kind : uint8_t {
    /// A namespace. It has members.
    scope,
    /// A struct, class or union. It has members.
    record,
    enumeration,
    alias,
    function,
    variable,
    /// `template void f<int>(...);`
    instantiation,
    /// `using a::b;`
    import,
    /// A pragma, a static_assert, an access label, `using namespace`.
    other,
  };
  static constexpr size_t none = SIZE_MAX;

  Kind kind = Kind::other;

  /// All of its text, but that the body of a scope or record is in `members`.
  Nodes nodes;
  std::vector<Declaration> members;

  /// What it declares. Operators are named "operator".
  std::vector<std::string> names;

  /// Indices into `nodes`.
  size_t name_at = none;
  size_t parameters_at = none;
  size_t body_at = none;

  std::string_view name() const {
    return names.empty() ? std::string_view() : names[0];
  }
  Location location() const {
    return at(nodes, name_at == none ? 0 : name_at).location;
  }
  NodeSpan head() const {
    return NodeSpan(nodes).first(std::min(body_at, nodes.size()));
  }
  bool has_body() const { return body_at != none; }
  bool is_template() const {
    return at(nodes, 1).is(Group::angles) && nodes[0].is("template");
  }
  bool declares_type() const {
    return kind == Kind::record || kind == Kind::enumeration ||
           kind == Kind::alias;
  }
  bool is_kernel() const;
  std::vector<NodeSpan> parameters() const;
  std::vector<NodeSpan> template_parameters() const;
};

using Declarations = std::vector<Declaration>;

Declarations scan_declarations(Nodes nodes);

/// The text of a declaration with `body` in place of its members.
Nodes with_body(const Declaration& declaration, Nodes body);

/// The text of the declarations that `keep` accepts. Namespaces always stay.
Nodes flatten(const Declarations& declarations,
              const std::function<bool(const Declaration&)>& keep);

/// The text of them all.
Nodes flatten(const Declarations& declarations);

/// The index of the name in `const T* name[4] = x`, or Declaration::none.
size_t declared_name_at(NodeSpan declarator);

/// Every attribute among the nodes: `a` and `b(1)` for `[[a, b(1)]]`.
std::vector<NodeSpan> attributes_of(NodeSpan nodes);

/// The arguments of the attribute with this name, if it is there.
std::optional<NodeSpan> find_attribute(NodeSpan nodes, std::string_view name);

}  // namespace metalloid::msl
