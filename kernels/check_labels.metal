// Finds whether any label is out of range, ahead of the work that uses them.

#include <metal_stdlib>

using namespace metal;

kernel void check_labels(device const LABEL* labels,
                         device atomic_uint* has_bad_label,
                         constant ulong& classes, constant long& ignored_label,
                         ulong row [[thread_position_in_grid]]) {
  const long label = labels[row];
  if (ulong(label) >= classes && label != ignored_label) {
    atomic_store_explicit(has_bad_label, 1u, memory_order_relaxed);
  }
}
