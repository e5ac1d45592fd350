#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "msl/effects.h"
#include "msl/program.h"
#include "msl/reach.h"

namespace metalloid::msl {

using FunctionsByName =
    std::unordered_map<std::string_view, std::vector<const Declaration*>>;

/// What every step of lowering one entry knows.
struct Context {
  const Program& source;
  const Program& library;
  const Reach& reach;
  const EffectTable& effects;
  const Constants& constants;
  Target target;

  /// The reached code has half or bfloat, which are classes here.
  bool has_narrow_floats = false;

  /// The names of the reached classes' data members.
  NameSet fields;

  /// The reached functions, methods and constructors.
  FunctionsByName functions;

  /// The names that may be those of bit-fields.
  NameSet bit_fields;

  /// The names that reached classes give to aliases, and nothing gives to a
  /// value.
  NameSet member_aliases;

  /// A function whose body is lowered already, and that body.
  const Declaration* rewritten = nullptr;
  Node rewritten_body;
};

/// `uint`, `int8_t`, or a word of `unsigned long`.
bool is_integer_name(const Node& name);

bool is_prefix_operator(const Node& node);

/// Tells types from values at one place in the source.
class Scope {
 public:
  explicit Scope(const Context& context) : context_(&context) {}

  const Context& context() const { return *context_; }

  /// This scope with a class's or function's own names added.
  Scope inside(const Declaration& declaration) const;

  /// This scope inside the body of a lambda, given what precedes that body.
  Scope inside_lambda(NodeSpan head) const;

  /// The function's, as written. It may have words such as `inline`.
  NodeSpan result_type() const { return result_type_; }

  bool is_type(const Node& name) const;

  /// Whether the nodes spell a type, as `const device float*` does.
  bool is_type_id(NodeSpan nodes) const;

  /// Whether the group at `index` is the `(T)` of a cast.
  bool starts_cast(NodeSpan nodes, size_t index) const;

  /// Whether a `<` among the nodes may open template arguments that were not
  /// recognised.
  bool may_hold_angles(NodeSpan nodes) const;

  /// Whether the name is a type that is, or might turn out to be, an integer.
  bool may_be_integer(const Node& name) const;

  /// Whether the name is a variable or parameter of this function or class.
  bool is_local_value(std::string_view name) const;

 private:
  struct Locals {
    /// True for a type, false for a value.
    std::unordered_map<std::string_view, bool> is_type;
    std::shared_ptr<const Locals> outer;
  };

  void add_locals(NodeSpan nodes);

  /// Nothing for a name that is not local.
  std::optional<bool> is_local_type(std::string_view name) const;

  const Context* context_;
  std::shared_ptr<Locals> locals_;
  NodeSpan result_type_;
};

}  // namespace metalloid::msl
