#pragma once

#include <cstdint>
#include <string>

#include "compiler/variant.h"

namespace metalloid::msl {

/// Which code to generate for a kernel.
struct Job {
  enum class Machine : uint8_t { cpu, cuda, checker };

  Machine machine = Machine::cpu;
  Variant variant;

  /// For the CPU, optimised IR in place of a binary. For CUDA, PTX alone.
  bool as_text = false;

  /// For the CPU, an LLVM triple. Empty for the processor that this runs on.
  std::string triple;

  /// For the CPU, LLVM's name of a processor. Empty for this one, or for the
  /// oldest of another triple.
  std::string processor;

  /// For CUDA: 90 for sm_90, and 12040 for a driver of CUDA 12.4. With 0, the
  /// PTX is of the oldest version that has the architecture.
  int architecture = 0;
  int driver_version = 0;
};

}  // namespace metalloid::msl
