#pragma once

#include "compiler/cpu_binary.h"

namespace metalloid::msl {

/// A binary for the checker is this, followed by a shared library.
struct CheckedHeader {
  uint64_t stack_bytes = 0;

  /// Of the code as it is checked, which keeps all that the source has.
  EntryTraits traits;
};

}  // namespace metalloid::msl
