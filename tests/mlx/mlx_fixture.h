#pragma once

#include <cstdlib>
#include <string>

#include "support/fixture.h"

namespace metalloid::test {

/// Runs MLX's own kernel templates, included from its installed package.
class MlxTest : public DeviceTest {
 protected:
  static CompileOptions mlx_options(DType dtype) {
    const char* folder = std::getenv("MLX_INCLUDE_DIR");
    if (folder == nullptr || *folder == '\0') {
      skip("Set MLX_INCLUDE_DIR to the include folder of the mlx package.");
    }
    return {.include_dirs = {folder},
            .defines = {{"ELEMENT", dtype == DType::bfloat16
                                        ? "bfloat16_t"
                                        : std::string(msl_name_of(dtype))}}};
  }

  /// Small enough that every launch here is cut into slices.
  static DeviceOptions lowered() {
    return {.limits = Limits{.max_groups_per_axis = {3, 2, 2}}};
  }

  /// The kernels work in float, and round once to the element type.
  static Tolerance tolerance_for(DType dtype, double absolute) {
    return {.relative = epsilon_of(dtype) / 2 + 1e-5, .absolute = absolute};
  }
};

}  // namespace metalloid::test
