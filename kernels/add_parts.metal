// Adds up the parts of a product that was too deep for one sum.

#include "product_job.h"

kernel void add_parts(device const float* parts, device RESULT* out,
                      constant Axis* axes, constant ulong& axis_count,
                      constant long& origin, constant ulong& part_count,
                      constant ulong& part_size,
                      ulong position [[thread_position_in_grid]]) {
  constexpr ulong run_length = 256;
  float total = 0;
  for (ulong first = 0; first < part_count; first += run_length) {
    float run = 0;
    for (ulong i = first; i < min(first + run_length, part_count); ++i) {
      run += parts[i * part_size + position];
    }
    total += run;
  }
  Offsets at = {0, 0, origin};
  at.step(axes, axis_count, position);
  out[at.out] = RESULT(total);
}
