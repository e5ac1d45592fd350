// From CUDA's registers to a thread's place in the whole launch.
#pragma once

namespace __rt {

// CUDA has no partial blocks, so this is false for a surplus thread. Groups may
// be partial on the first `edge_axes` axes. With `computes_numbering` the block
// is flat, and its threads are numbered over the group's reduced size. `Index`
// holds every position, those of surplus threads too.
template <class Index, int edge_axes, bool is_sliced, bool computes_numbering>
__forceinline__ bool locate(const Geometry& geometry, Place& place) {
  struct Indices {
    Index x, y, z;
  };
  const Triple first = is_sliced ? geometry.first_block : Triple{0, 0, 0};
  const Indices threads = {Index(geometry.threads.x), Index(geometry.threads.y),
                           Index(geometry.threads.z)};
  const Indices group = {Index(first.x) + blockIdx.x,
                         Index(first.y) + blockIdx.y,
                         Index(first.z) + blockIdx.z};
  const SmallTriple full =
      computes_numbering ? geometry.block_size
                         : SmallTriple{blockDim.x, blockDim.y, blockDim.z};
  const Indices origin = {group.x * full.x, group.y * full.y, group.z * full.z};
  const SmallTriple size = {
      edge_axes > 0 ? size_at(origin.x, full.x, threads.x) : full.x,
      edge_axes > 1 ? size_at(origin.y, full.y, threads.y) : full.y,
      edge_axes > 2 ? size_at(origin.z, full.z, threads.z) : full.z};

  SmallTriple local = {threadIdx.x, threadIdx.y, threadIdx.z};
  u32 index = local.x + full.x * (local.y + full.y * local.z);
  if (computes_numbering) {
    index = msl_lane(threadIdx.x);
    const u32 row = index / size.x;
    local = {index % size.x, row % size.y, row / size.y};
  }
  const Indices position = {origin.x + local.x, origin.y + local.y,
                            origin.z + local.z};
  place = {{position.x, position.y, position.z},
           geometry.threads,
           {group.x, group.y, group.z},
           geometry.groups,
           local,
           size,
           full,
           index};

  if (has_matrix_lanes) {
    // Its groups are whole, and the compiler gains from knowing that.
    return start_lanes(true);
  }
  return start_lanes(computes_numbering
                         ? local.z < size.z
                         : (edge_axes < 1 || position.x < threads.x) &&
                               (edge_axes < 2 || position.y < threads.y) &&
                               (edge_axes < 3 || position.z < threads.z));
}

}  // namespace __rt
