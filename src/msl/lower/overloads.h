#pragma once

#include <string>
#include <unordered_map>

#include "msl/lower/context.h"

namespace metalloid::msl {

/// What a definition does, as text that is free of its parameters' names.
std::string meaning_of(const Declaration& definition);

/// Finds definitions that differed only in their address spaces.
class Collisions {
 public:
  /// Whether an equal definition came before, so that this one must be left
  /// out. Throws Fault if the earlier one has another body.
  bool repeats(const Declaration& written, const Nodes& lowered,
               const std::string& scope);

 private:
  struct Seen {
    std::string written_head;
    std::string body;
    Location location;
  };
  std::unordered_map<std::string, Seen> seen_;
};

/// On Metal a half goes to an overload for float before one for a class. Here
/// both need a constructor or conversion, so this gives an overload for half
/// that forwards to `function`, if its overloads need one. `record` is the
/// class that it is a member of, if any.
Nodes half_overload(const Declaration& function, const Declaration* record,
                    const Context& context);

}  // namespace metalloid::msl
