// What the operations of ../operations.h know of the thread that calls them.
// The compiler turns each `__msl_x(...)` into `__cpu_x(thread, ...)`.
#pragma once

#include "lane.h"

namespace __rt {

struct Thread {
  Place place;

  // Null unless it is a fiber.
  Lane* lane;
  const Work* work;

  // Only for a vector: its group, and the lanes that it starts with.
  const Team* team = nullptr;
  u32 lanes = 0;
};

}  // namespace __rt

// The compiler puts the kernel in the place of each call.
extern "C" void __cpu_kernel(const __rt::Thread& thread);
