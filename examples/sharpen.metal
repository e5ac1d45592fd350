#include <metal_stdlib>
using namespace metal;

// Scales a picture to the size of `target`. The right half is also sharpened.
kernel void sharpen(texture2d<float, access::write> target [[texture(0)]],
                    texture2d<float> source [[texture(1)]],
                    sampler smooth [[sampler(0)]],
                    constant float& strength [[buffer(0)]],
                    uint2 at [[thread_position_in_grid]]) {
  const float2 size(target.get_width(), target.get_height());
  const float2 place = (float2(at) + 0.5) / size;
  float4 blurred = 0;
  for (int y = -1; y <= 1; ++y) {
    for (int x = -1; x <= 1; ++x) {
      blurred += source.sample(smooth, place, int2(x, y)) / 9;
    }
  }
  const float4 color = source.sample(smooth, place);
  target.write(place.x < 0.5 ? color : color + strength * (color - blurred),
               at);
}
