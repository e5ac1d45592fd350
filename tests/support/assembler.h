#pragma once

#include "backend/cuda/jit_link.h"
#include "support/fixture.h"

namespace metalloid::test {

/// Skips the test without nvJitLink, which assembles where there is no driver.
inline void require_assembler() {
  try {
    backend::cuda::JitLink::get();
  } catch (const DeviceError&) {
    skip("nvJitLink is not installed");
  }
}

}  // namespace metalloid::test
