#include <metal_stdlib>
using namespace metal;

constant sampler smooth_pixels(coord::pixel, filter::linear);
constant bool has_mask [[function_constant(0)]];

kernel void invert(texture2d<half, access::write> target [[texture(0)]],
                   texture2d<half> source [[texture(1)]],
                   uint2 at [[thread_position_in_grid]]) {
  target.write(1 - source.read(at), at);
}

kernel void shift(texture2d<float, access::write> target,
                  texture2d<float> source, sampler s,
                  constant float& by [[buffer(0)]],
                  uint2 at [[thread_position_in_grid]]) {
  const float2 size(source.get_width(), source.get_height());
  target.write(source.sample(s, (float2(at) + float2(0.5 + by, 0.5)) / size),
               at);
}

kernel void smear(texture2d<float, access::read_write> image,
                  uint2 at [[thread_position_in_grid]]) {
  image.write(image.read(at + uint2(1, 0)), at);
}

kernel void kinds(texture1d<uint, access::read_write> line,
                  texture1d_array<uint, access::read_write> lines,
                  texture2d_array<uint, access::read_write> planes,
                  texture3d<uint, access::read_write> volume,
                  texture_buffer<uint, access::read_write> flat,
                  device uint* sizes, uint3 at [[thread_position_in_grid]]) {
  volume.write(volume.read(at) + 1, at);
  planes.write(planes.read(at.xy, at.z) + 2, at.xy, at.z);
  if (at.z == 0) {
    lines.write(lines.read(at.x, at.y) + 3, at.x, at.y);
  }
  if (at.y + at.z == 0) {
    line.write(line.read(at.x) + 4, at.x);
    flat.write(5, at.x);
    flat.fence();
    flat.write(flat.read(at.x) + at.x, at.x);
  }
  if (all(at == 0)) {
    const uint found[] = {
        line.get_width(),   lines.get_width(),   lines.get_array_size(),
        planes.get_width(), planes.get_height(), planes.get_array_size(),
        volume.get_width(), volume.get_height(), volume.get_depth(),
        flat.get_width(),   volume.get_width(1), planes.get_num_mip_levels()};
    for (int i = 0; i < 12; ++i) {
      sizes[i] = found[i];
    }
  }
}

kernel void tally(texture2d<int, access::read_write> cells,
                  uint i [[thread_position_in_grid]]) {
  cells.atomic_fetch_add(uint2(0, 0), int(i));
  cells.atomic_fetch_sub(uint2(1, 0), 2);
  cells.atomic_fetch_min(uint2(2, 0), -int(i));
  cells.atomic_fetch_max(uint2(3, 0), int(i));
  cells.atomic_fetch_or(uint2(4, 0), 1 << (i % 9));
  cells.atomic_fetch_and(uint2(0, 1), ~int(i % 4));
  cells.atomic_fetch_xor(uint2(1, 1), int(i));
  int4 seen = cells.atomic_load(uint2(2, 1));
  while (!cells.atomic_compare_exchange_weak(uint2(2, 1), &seen, seen + 3)) {
  }
  if (i == 0) {
    cells.atomic_store(uint2(3, 1), cells.atomic_exchange(uint2(4, 1), 9));
  }
  cells.atomic_fetch_add(uint2(5, 0), 1);
}

struct Pair {
  texture2d<float> images[2];
};

__attribute__((noinline)) float4 centre_of(texture2d<float> image, sampler s,
                                           uint2 at) {
  return image.sample(s, float2(at) + 0.5);
}

kernel void checkers(texture2d<float, access::write> target,
                     texture2d<float> even, texture2d<float> odd,
                     texture2d<float> mask [[function_constant(has_mask)]],
                     uint2 at [[thread_position_in_grid]]) {
  const Pair pair = {{even, odd}};
  const float4 color =
      centre_of(pair.images[(at.x + at.y) % 2], smooth_pixels, at);
  target.write(is_null_texture(mask) ? color : color * mask.read(at).x, at);
}

kernel void mirror_rows(texture2d<float, access::read_write> image,
                        uint2 at [[thread_position_in_grid]]) {
  threadgroup float4 row[40];
  row[at.x] = image.read(at);
  threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_texture);
  image.write(row[39 - at.x] + simd_max(0.0f), at);
}
