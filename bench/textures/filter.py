"""Times a 3 x 3 filter that samples a 4K RGBA image, beside the same filter in CUDA
with a texture object. It needs CuPy, and has not run on a GPU."""

import statistics
from collections.abc import Callable

import cupy
import metalloid as ml
import numpy as np
from cupy.cuda import runtime, texture

WIDTH, HEIGHT = 3840, 2160
GROUP = (32, 8)

MSL = """
#include <metal_stdlib>
using namespace metal;
kernel void blur(texture2d<float, access::write> target, texture2d<float> source,
                 uint2 at [[thread_position_in_grid]]) {
  constexpr sampler s(filter::FILTER);
  const float2 step = 1 / float2(source.get_width(), source.get_height());
  float4 sum = 0;
  for (int y = -1; y <= 1; ++y)
    for (int x = -1; x <= 1; ++x)
      sum += source.sample(s, (float2(at) + float2(x, y) + 0.25) * step);
  target.write(sum * (1 / 9.0), at);
}
"""
CUDA = """
extern "C" __global__ void blur(uchar4* target, cudaTextureObject_t source,
                                int width, int height) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int j = blockIdx.y * blockDim.y + threadIdx.y;
  const float across = 1.0f / width, down = 1.0f / height;
  float r = 0, g = 0, b = 0, a = 0;
  for (int y = -1; y <= 1; ++y)
    for (int x = -1; x <= 1; ++x) {
      const float4 c =
          tex2D<float4>(source, (i + x + 0.25f) * across, (j + y + 0.25f) * down);
      r += c.x, g += c.y, b += c.z, a += c.w;
    }
  const float scale = 255 / 9.0f;
  target[j * width + i] = make_uchar4(rintf(r * scale), rintf(g * scale),
                                      rintf(b * scale), rintf(a * scale));
}
"""


def texture_object(image: np.ndarray, filter: str) -> texture.TextureObject:
    channels = texture.ChannelFormatDescriptor(
        8, 8, 8, 8, runtime.cudaChannelFormatKindUnsigned
    )
    texels = texture.CUDAarray(channels, WIDTH, HEIGHT)
    texels.copy_from(image.reshape(HEIGHT, 4 * WIDTH))
    is_linear = filter == "linear"
    return texture.TextureObject(
        texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=texels),
        texture.TextureDescriptor(
            (runtime.cudaAddressModeClamp,) * 2,
            runtime.cudaFilterModeLinear if is_linear else runtime.cudaFilterModePoint,
            runtime.cudaReadModeNormalizedFloat,
            normalizedCoords=1,
        ),
    )


def milliseconds(launch: Callable[[], None], repeats: int = 50) -> float:
    samples = []
    for _ in range(7):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        for _ in range(repeats):
            launch()
        end.record()
        end.synchronize()
        samples.append(cupy.cuda.get_elapsed_time(start, end) / repeats)
    return statistics.median(samples)


def compare(image: np.ndarray, filter: str) -> None:
    source, peer_source = cupy.asarray(image), texture_object(image, filter)
    ours, theirs = cupy.zeros_like(source), cupy.full_like(source, 255)
    kernel = ml.compile(MSL, defines={"FILTER": filter})["blur"]
    peer = cupy.RawKernel(CUDA, "blur")
    groups = (WIDTH // GROUP[0], HEIGHT // GROUP[1])
    arguments = (theirs, peer_source, np.int32(WIDTH), np.int32(HEIGHT))
    own_time = milliseconds(
        lambda: kernel(ours, source, groups=groups, group_size=GROUP)
    )
    peer_time = milliseconds(lambda: peer(groups, GROUP, arguments))
    if int(abs(ours.astype("int16") - theirs).max()) > 1:
        raise SystemExit(f"With the {filter} filter, the two results differ.")
    speed = peer_time / own_time
    print(f"{filter}: {own_time:.3f} ms, CUDA {peer_time:.3f} ms, speed {speed:.2f}")


if __name__ == "__main__":
    pixels = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
    for name in ("nearest", "linear"):
        compare(pixels, name)
