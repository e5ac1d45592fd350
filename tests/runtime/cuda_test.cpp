#include <cstring>

#include "backend/cuda/backend.h"
#include "fake_driver.h"
#include "runtime/state.h"
#include "support/assembler.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

using Three = std::array<unsigned, 3>;

constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;
kernel void scale(device float* y, constant float& a, constant int* list,
                  uint2 i [[thread_position_in_grid]]) { y[i.x] *= a + list[i.y % 2]; }

kernel void share(device float* y, threadgroup float* a [[threadgroup(0)]],
                  threadgroup float* b [[threadgroup(1)]],
                  uint t [[thread_index_in_threadgroup]]) {
  a[t % 35] = b[t] = y[t];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  y[t] = a[0] + b[1];
}

kernel void rows(device float* y, device const float* x, constant int& pitch,
                 constant int& count, uint i [[thread_position_in_grid]]) {
  x += i * pitch;
  y[i] = x[0] + x[1] + x[2] + x[3] + count;
}

kernel void hoard(device float* y, uint t [[thread_index_in_threadgroup]]) {
  threadgroup float slots[12289];
  slots[t] = y[t];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  y[t] = slots[uint(y[0])];
}
)";

/// The real back end and a real assembler, over a driver that only records.
class FakeCuda : public testing::Test {
 protected:
  Kernel kernel(std::string_view name) const {
    require_assembler();
    return device.compile(source).kernel(name);
  }

  template <class T>
  T parameter(size_t index, size_t element = 0) const {
    T value;
    std::memcpy(&value,
                &gpu.dispatches.back().parameters[index][element * sizeof(T)],
                sizeof(T));
    return value;
  }

  FakeGpu& gpu = FakeGpu::state();
  std::unique_ptr<backend::Backend> hardware =
      backend::cuda::open(FakeGpu::driver(), 0);
  Device device = detail::device_on(*hardware);
  Array y = device.empty({1024}, DType::float32);
};

TEST_F(FakeCuda, PassesSmallValuesInlineAndSlicesAtTheLimit) {
  const Kernel scale = kernel("scale");
  gpu.parameter_bytes = {72, 8, 4, 64};
  scale.launch(scale.plan(Groups{2, 65537}, GroupSize{64}),
               {y, 2.5, Numbers{7, 8}});
  ASSERT_EQ(gpu.dispatches.size(), 2U);
  EXPECT_EQ(gpu.dispatches[0].grid, (Three{2, 65535, 1}));
  EXPECT_EQ(gpu.dispatches[1].grid, (Three{2, 2, 1}));
  EXPECT_EQ(parameter<uint64_t>(0, 7), 65535U);
  EXPECT_EQ(parameter<void*>(1), y.data());
  EXPECT_EQ(parameter<float>(2), 2.5F);
  EXPECT_EQ(parameter<int>(3, 1), 8);
  EXPECT_EQ(parameter<int>(3, 15), 0);
  EXPECT_EQ(gpu.uploads, 0);
}

TEST_F(FakeCuda, UploadsALargeValueAndNamesTheKernelThatFaulted) {
  const Kernel scale = kernel("scale");
  scale.launch(scale.plan(Threads{1000}), {y, 1, Numbers(2000, 1)});
  EXPECT_EQ(gpu.uploads, 1);
  EXPECT_EQ(gpu.modules, 1);
  gpu.fault = 700;
  EXPECT_TRUE(throws<DeviceError>([&] { device.wait(); },
                                  {{"'scale'", "lost to this process"}}));
}

TEST_F(FakeCuda, BoundsRegistersOnlyForAGroupThatNeedsIt) {
  gpu.next_block_limit = 640;
  const Kernel share = kernel("share");
  EXPECT_EQ(share.max_group_size(), 1024U);
  const PlanOptions memory = {{{0, 140}, {1, 100000}}};
  gpu.parameter_bytes = {72, 8, 8, 8};
  share.launch(share.plan(Groups{1}, GroupSize{640}, memory), {y});
  EXPECT_EQ(gpu.modules, 1);
  EXPECT_EQ(gpu.dispatches[0].shared_bytes, 100144U);
  EXPECT_EQ(parameter<uint64_t>(3), 144U);
  share.launch(share.plan(Groups{1}, GroupSize{641}, memory), {y});
  EXPECT_EQ(gpu.modules, 2);

  share.launch(share.plan(Threads{20, 4}, GroupSize{16, 4}, memory), {y});
  EXPECT_EQ(gpu.dispatches.back().block, (Three{64, 1, 1}));
}

TEST_F(FakeCuda, CompilesAgainOnlyWhereALaunchBreaksWhatTheCodeSupposes) {
  const Kernel rows = kernel("rows");
  const Array x = device.empty({1024}, DType::float32);
  const auto modules_after = [&](int pitch, int count) {
    rows.launch(rows.plan(Threads{8}), {y, x, pitch, count});
    return gpu.modules;
  };
  const int first = modules_after(8, 16);
  EXPECT_EQ(modules_after(12, 17), first);
  EXPECT_EQ(modules_after(5, 17), first + 1);
  EXPECT_EQ(modules_after(6, 1), first + 1);
  EXPECT_EQ(modules_after(4, 1), first + 1);
}

TEST_F(FakeCuda, RefusesTooMuchStaticMemoryWithBothNumbers) {
  EXPECT_TRUE(
      throws<LaunchError>([&] { kernel("hoard"); }, {{}, 49156, 49152}));
}

TEST_F(FakeCuda, ReleasesEachLinkAndRefusesAnOldDriver) {
  require_assembler();
  EXPECT_THROW(kernel("hoard"), LaunchError);
  EXPECT_EQ(gpu.live_links, 0);

  backend::cuda::Driver old = FakeGpu::driver();
  old.version = [](int* version) {
    *version = 11080;
    return backend::cuda::status::success;
  };
  EXPECT_TRUE(throws<DeviceError>([&] { backend::cuda::open(old, 0); },
                                  {{"CUDA 11", "newer driver"}}));
}

TEST_F(FakeCuda, RefusesAnotherDevicesArrayAndStream) {
  const Kernel scale = kernel("scale");
  const Device cpu = Device::open("cpu");
  const Plan plan = scale.plan(Threads{1});
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { scale.launch(plan, {cpu.zeros({1}, DType::float32), 1, 1}); },
      {{"is on cpu", "cuda:0"}}));
  EXPECT_THROW(scale.launch(plan, {y, 1, 1}, cpu.default_stream()),
               ArgumentError);
  EXPECT_TRUE(gpu.dispatches.empty());
}

TEST_F(FakeCuda, AReplayIsOneGraphOfTheSameDispatches) {
  const Kernel scale = kernel("scale");
  gpu.parameter_bytes = {72, 8, 4, 64};
  const Plan sliced = scale.plan(Groups{2, 65537}, GroupSize{64});
  const Plan whole = scale.plan(Threads{1000});
  const auto launched = [&](double first, double second) {
    scale.launch(sliced, {y, first, Numbers{7, 8}});
    scale.launch(whole, {y, second, Numbers{9}});
    return std::exchange(gpu.dispatches, {});
  };
  {
    Sequence sequence(device);
    const size_t first = sequence.add(scale, sliced, {y, 1, Numbers{7, 8}});
    sequence.add(scale, scale.plan(Threads{0}), {y, 0, Numbers{0}});
    const size_t last = sequence.add(scale, whole, {y, 2, Numbers{9}});
    const auto replayed = [&](std::initializer_list<Change> changes) {
      sequence.replay(changes);
      return std::exchange(gpu.dispatches, {});
    };
    EXPECT_TRUE(replayed({}) == launched(1, 2));
    EXPECT_TRUE(replayed({{"a", 3, last}}) == launched(1, 3));
    EXPECT_EQ(gpu.node_updates, 1);
    EXPECT_TRUE(replayed({{"a", 4, first}}) == launched(4, 3));
    EXPECT_TRUE(replayed({}) == launched(4, 3));
    EXPECT_EQ(gpu.node_updates, 3);
    EXPECT_EQ(gpu.graph_launches, 4);
    EXPECT_EQ(gpu.instantiations, 1);

    device.wait();
    sequence.replay();
    gpu.fault = 700;
    EXPECT_TRUE(
        throws<DeviceError>([&] { device.wait(); }, {{"'scale' in flight"}}));
  }
  EXPECT_EQ(gpu.live_graphs, 0);
}

TEST_F(FakeCuda, AReplayThatNoGraphCanHoldIsPlainLaunches) {
  const Kernel scale = kernel("scale");
  gpu.parameter_bytes = {72, 8, 4};
  Sequence sequence(device);
  sequence.add(scale, scale.plan(Threads{1000}), {y, 1, Numbers{7}});
  sequence.replay();
  gpu.is_capturing = true;
  sequence.replay({{"a", 2}});
  EXPECT_EQ(gpu.graph_launches, 1);
  EXPECT_EQ(parameter<float>(2), 2);

  // The change made during the capture is not lost to the graph.
  gpu.is_capturing = false;
  sequence.replay();
  EXPECT_EQ(gpu.graph_launches, 2);
  EXPECT_EQ(parameter<float>(2), 2);

  sequence.replay({{"list", Numbers(2000, 1)}});
  EXPECT_EQ(gpu.graph_launches, 2);
  EXPECT_EQ(gpu.uploads, 1);
  EXPECT_EQ(gpu.dispatches.size(), 4U);
}

TEST_F(FakeCuda, ASequenceRefusesAnotherDevicesKernelAndStream) {
  const Kernel scale = kernel("scale");
  Sequence on_cpu(Device::open("cpu"));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { on_cpu.add(scale, scale.plan(Threads{1}), {y, 1, 1}); },
      {{"'scale' is on cuda:0", "sequence is on cpu"}}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { on_cpu.replay({}, device.default_stream()); },
                            {{"stream is on cuda:0"}}));
}

TEST_F(FakeCuda, MovesATransposedViewInOneCopy) {
  const Array base = device.empty({6}, DType::int32);
  const Array turned = base.view({3, 2}, {-1, 3}, 2);
  const std::vector<int> values = {0, 1, 2, 3, 4, 5};
  turned.write(std::as_bytes(std::span(values)));
  EXPECT_EQ(gpu.uploads, 1);
  EXPECT_TRUE(all_equal<int>(base, {4, 2, 0, 5, 3, 1}));
  EXPECT_TRUE(all_equal(turned, values));
}

}  // namespace
}  // namespace metalloid::test
