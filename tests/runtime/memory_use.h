#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#include "metalloid/device.h"

namespace metalloid::test {

struct MemoryUse {
  /// Allocated and not yet freed. It shows a leak of a few bytes a call.
  int64_t heap_bytes = 0;

  /// It shows what bypasses the heap, such as mappings and loaded libraries.
  int64_t resident_bytes = 0;

  /// Of the whole GPU, so nothing else may be using it. 0 unless on CUDA.
  int64_t device_bytes = 0;
};

/// Waits for the device first. Skips the test where it cannot be measured.
MemoryUse memory_use(const Device& device);

testing::AssertionResult grew_at_most(const MemoryUse& allowance,
                                      const MemoryUse& before,
                                      const MemoryUse& after);

/// The size of this process's address space.
uint64_t mapped_bytes();

/// What the driver says is free on a CUDA device.
uint64_t free_bytes_on(const Device& gpu);

}  // namespace metalloid::test
