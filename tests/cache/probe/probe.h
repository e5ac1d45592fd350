#pragma once

#include <string>
#include <vector>

#include "metalloid/metalloid.h"

namespace metalloid::test {

/// Every probe has the same name, and only its body tells it apart.
inline std::string probe_source(const std::string& expression) {
  return "kernel void probe(device int* out, device const int* in,\n"
         "                  uint i [[thread_position_in_grid]]) {\n"
         "  const int a = in[i];\n"
         "  out[i] = " +
         expression + ";\n}\n";
}

/// Queues the expression for `a` = 0, 1 and 2.
inline Array launch_probe(const Device& device, const std::string& expression) {
  const Kernel kernel =
      device.compile(probe_source(expression)).kernel("probe");
  const Array out = device.array(std::vector{-1, -1, -1});
  kernel.launch(kernel.plan(Threads(3)),
                {out, device.array(std::vector{0, 1, 2})});
  return out;
}

}  // namespace metalloid::test
