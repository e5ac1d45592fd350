#pragma once

#include <string>

namespace metalloid::backend::cuda {

/// Before it, the lanes of a warp cannot wait for each other.
inline constexpr int oldest_architecture = 70;

/// What an assembler made of PTX.
struct Assembly {
  /// Empty if it refused the text.
  std::string cubin;
  std::string log;
};

/// Whether it names the lines of its source, for a profiler.
inline bool has_lines(const std::string& ptx) {
  return ptx.find("\t.file\t") != std::string::npos;
}

}  // namespace metalloid::backend::cuda
