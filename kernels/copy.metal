// Copies between two views of one shape, and converts. Axes are given innermost
// first, and each is a length and the two strides.

kernel void copy_view(device const ELEMENT* from, device RESULT* to,
                      constant long* axes, constant int& axis_count,
                      constant long& from_origin, constant long& to_origin,
                      ulong position [[thread_position_in_grid]]) {
  long source = from_origin;
  long target = to_origin;
  for (int axis = 0; axis < axis_count; ++axis) {
    const ulong length = ulong(axes[3 * axis]);
    const long index = long(position % length);
    position /= length;
    source += index * axes[3 * axis + 1];
    target += index * axes[3 * axis + 2];
  }
  to[target] = RESULT(from[source]);
}
