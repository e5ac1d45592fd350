#pragma once

#include <cstdint>
#include <map>
#include <string>

/// What a test may set and see of the double.
namespace metal_double {

struct Controls {
  /// A grid's threads are silently taken modulo this, on each axis.
  uint64_t grid_modulus = uint64_t{1} << 32;

  /// Of each new pipeline that asks for none. A larger group does not run.
  uint64_t pipeline_limit = 1024;

  /// With a description, the next command buffer fails with it. As on a Mac,
  /// its queue then ignores all later work.
  std::string next_failure;
  int64_t next_failure_code = 1;

  /// With a description, no library loads.
  std::string library_failure;
  bool is_out_of_memory = false;
  bool is_macos_14 = false;
  bool is_macos_26 = false;

  /// Of the last library that loaded. -1 for a switch that was left alone.
  std::string last_source;
  int64_t last_language_version = -1;
  int64_t last_math_mode = -1;
  int64_t last_math_functions = -1;
  int64_t last_fast_math = -1;

  /// What was last set at each index.
  std::map<uint64_t, uint64_t> threadgroup_memory_bytes;

  uint64_t commits = 0;
  uint64_t dispatches = 0;
  uint64_t live_objects = 0;
};

}  // namespace metal_double

extern "C" metal_double::Controls* metal_double_controls();
