#pragma once

// For the project's own layers. Any release may change or remove it.

#include "metalloid/check.h"

namespace metalloid::detail {

/// While one lives, the check before each of this thread's launches uses its
/// options. It is how a drop-in names the outputs of a launch.
class CheckScope {
 public:
  explicit CheckScope(CheckOptions options);
  ~CheckScope();
  CheckScope(const CheckScope&) = delete;
  CheckScope& operator=(const CheckScope&) = delete;

  /// Those of this thread's innermost scope, or the defaults.
  static const CheckOptions& current();

 private:
  CheckOptions options_;
  CheckScope* outer_;
};

}  // namespace metalloid::detail
