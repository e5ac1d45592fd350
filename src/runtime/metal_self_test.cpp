#include "runtime/metal_self_test.h"

#include "base/format.h"
#include "runtime/state.h"

namespace metalloid::detail {
namespace {

constexpr uint32_t group = 64;
constexpr uint32_t threads = 5 * group;

constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;

[[max_total_threads_per_threadgroup(128)]]
kernel void self_test(device uint* out, POSITION i [[thread_position_in_grid]],
                      uint local [[thread_position_in_threadgroup]]) {
  threadgroup uint tile[64];
  tile[local] = uint(i);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[i] = tile[63 - local] + simd_sum(1u);
})";

Kernel run(const Device& device, const std::string& position) {
  Kernel kernel = device.compile(source, {.defines = {{"POSITION", position}}})
                      .kernel("self_test");
  const Array out = device.zeros({threads}, DType::uint32);
  kernel.launch(kernel.plan(Threads(threads), GroupSize(group)), {out});
  const std::vector<uint32_t> output = out.to_vector<uint32_t>();
  for (uint32_t i = 0; i < threads; ++i) {
    const uint32_t expected = (i ^ (group - 1)) + 32;
    if (output[i] != expected) {
      throw DeviceError(
          formatted("[self-test] Metal gave {} for element {}, not {}. Use the "
                    "device \"cpu\", and report this.",
                    output[i], i, expected));
    }
  }
  return kernel;
}

}  // namespace

void run_quick_metal_test(const Device& device) { run(device, "uint"); }

void run_full_metal_test(const Device& device) {
  const Kernel kernel = run(device_on(Access::state(device)->backend,
                                      {.max_threads_per_axis = 2 * group}),
                            "ulong");
  try {
    kernel.plan(Groups(1), GroupSize(128, 2));
  } catch (const LaunchError&) {
    return;
  }
  throw DeviceError(
      "[self-test] A group of 256 was accepted for a pipeline limited to 128. "
      "Use the device \"cpu\", and report this.");
}

}  // namespace metalloid::detail
