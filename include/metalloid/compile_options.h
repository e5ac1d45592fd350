#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "metalloid/argument.h"

namespace metalloid {

enum class Math : uint8_t {
  /// IEEE results, except that `a * b + c` may be fused.
  safe,
  /// May also reassociate and approximate; NaN and infinities are honoured.
  relaxed,
  /// Metal's default: may also assume that no NaN or infinity occurs.
  fast,
};

/// Values of function constants, by name or by index in decimal: one number
/// for a scalar, one for each component of a vector.
using Constants = std::map<std::string, Numbers>;

struct CompileOptions {
  std::vector<std::string> include_dirs;
  std::map<std::string, std::string> defines;
  Constants constants;
  Math math = Math::safe;

  /// The source's name in errors. `#include "..."` looks beside it.
  std::string file_name = "<source>";

  /// Leaves out the guards that keep a kernel within its arrays.
  bool unchecked = false;
};

}  // namespace metalloid
