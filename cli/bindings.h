#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "metalloid/kernel.h"
#include "metalloid/texture.h"

namespace metalloid::cli {

/// One --in, --inout, --out, --set or --sampler.
struct Binding {
  enum class Role : uint8_t { in, inout, out, set, sampler };

  Role role = Role::in;

  /// A parameter's name, or its buffer index in decimal.
  std::string name;
  std::string path;
  std::optional<Shape> shape;
  Numbers numbers;
  Sampler sampler;

  bool is_saved() const { return role == Role::inout || role == Role::out; }

  /// "[--in x] ", to start an error with.
  std::string label() const;
};

class BindingArguments {
 public:
  std::vector<Option> options();
  std::vector<Binding> parse() const;

 private:
  Option::Repeated in_;
  Option::Repeated inout_;
  Option::Repeated out_;
  Option::Repeated set_;
  Option::Repeated sampler_;
};

/// The bindings in the order of the parameters. Throws unless there is exactly
/// one for each.
std::vector<Binding> in_parameter_order(const std::vector<Binding>& bindings,
                                        const Kernel& kernel);

}  // namespace metalloid::cli
