#pragma once

#include <string>

namespace metalloid::backend::cuda {

/// What an assembler made of PTX.
struct Assembly {
  /// Empty if it refused the text.
  std::string cubin;
  std::string log;
};

}  // namespace metalloid::backend::cuda
