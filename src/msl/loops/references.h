#pragma once

#include <string_view>
#include <unordered_map>

#include "msl/lower/context.h"

namespace metalloid::msl::loops {

/// Where the reached code can take a reference to a thread's variable.
class References {
 public:
  References(const Declaration& kernel, const Context& context);

  /// Whether a call of this name can. Nothing if no such function is known.
  std::optional<bool> are_taken_by(std::string_view function) const;

  /// Whether an operator, a constructor or a type can, with no sign of it.
  bool are_taken_silently() const { return are_taken_silently_; }

  /// Whether the user defines an operator or conversion.
  bool has_operators() const { return has_operators_; }

 private:
  void add_function(const Declaration& function);

  const Context& context_;
  std::unordered_map<std::string_view, bool> functions_;
  bool are_taken_silently_ = false;
  bool has_operators_ = false;
};

}  // namespace metalloid::msl::loops
