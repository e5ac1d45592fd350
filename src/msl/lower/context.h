#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "msl/effects.h"
#include "msl/program.h"
#include "msl/reach.h"

namespace metalloid::msl {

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

  /// A function whose body is lowered already, and that body.
  const Declaration* rewritten = nullptr;
  Node rewritten_body;
};

/// Tells types from values at one place in the source.
class Scope {
 public:
  explicit Scope(const Context& context) : context_(&context) {}

  const Context& context() const { return *context_; }

  /// This scope with a class's or function's own names added.
  Scope inside(const Declaration& declaration) const;

  bool is_type(const Node& name) const;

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
};

}  // namespace metalloid::msl
