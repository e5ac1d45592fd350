// What guards and the host have in common. The host includes this file too.
#pragma once

#include "geometry.h"

namespace __rt {

// A parameter may be used for `size` bytes, from `lead` before its address.
struct Bounds {
  u64 lead;
  u64 size;
};

// Which access has failed its guard, and in what. It is never 0.
struct GuardSite {
  enum class Object : u32 {
    parameter = 1,
    variable,
    private_memory,
    function,
    stack,
    spin,
    matrix
  };

  u64 bits;

  // `number` is among the entry's parameters, or its variables.
  static constexpr u64 naming(Object object, u64 number = 0) {
    return u64(object) << 1 | (number & 0xfff) << 4;
  }
  static constexpr u64 placing(bool is_write, u64 bytes, u64 file, u64 line) {
    return u64(is_write) | (bytes < 0x400 ? bytes : 0) << 16 |
           (file & 0xfff) << 26 | line << 38;
  }

  constexpr bool is_write() const { return (bits & 1) != 0; }
  constexpr Object object() const { return Object(bits >> 1 & 7); }
  constexpr u32 number() const { return bits >> 4 & 0xfff; }

  // 0 for a long access, or one whose length varies.
  constexpr u32 bytes() const { return bits >> 16 & 0x3ff; }
  constexpr u32 file() const { return bits >> 26 & 0xfff; }
  constexpr u32 line() const { return u32(bits >> 38); }
};

// On a GPU, a thread that spins for this long and sees nothing new gives up.
inline constexpr u64 max_spin_seconds = 5;

struct Fault {
  GuardSite site;

  // From the start of the bounds, which have `size` bytes.
  u64 offset;
  u64 size;
  Triple thread;
};

// The first of each kind.
struct Faults {
  Fault read;
  Fault write;
};

// Where a GPU leaves a fault, in the host's memory.
struct FaultReport {
  Fault fault;
  u64 lead;
  const void* kernel;
  u32 is_ready;
};

// A CUDA kernel's last parameter is this, followed by the bounds of each of its
// entry's parameters.
struct Guards {
  FaultReport* report;
  const void* kernel;
};

}  // namespace __rt
