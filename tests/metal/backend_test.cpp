#include <array>

#include "metal/naive.h"
#include "metalloid/doctor.h"
#include "support/checks.h"
#include "support/data.h"

namespace metalloid::test {
namespace {

namespace metal = backend::metal;
using MetalBackend = OnTheDouble;
using Words = std::vector<uint32_t>;

constexpr std::string_view twice = R"(// Doubles each element.
kernel void twice(device uint* x, uint i [[thread_position_in_grid]]) { x[i] *= 2; }
)";

void double_each(const Array& x) {
  const Kernel kernel = x.device().compile(twice).kernel("twice");
  kernel.launch(kernel.plan(Threads{x.size()}), {x});
}

TEST_F(MetalBackend, APlainDispatchGetsTheSourceUntouchedAndBothMathSwitches) {
  const auto switches_for = [&](Math math) {
    const std::string source = std::string(twice) + "// Of its own.";
    device.compile(source, {.math = math}).kernel("twice");
    EXPECT_EQ(controls.last_source, source);
    return std::pair(controls.last_math_mode, controls.last_math_functions);
  };
  EXPECT_EQ(switches_for(Math::safe), std::pair(0L, 1L));
  EXPECT_EQ(switches_for(Math::fast), std::pair(2L, 0L));
  controls.is_macos_14 = true;
  EXPECT_EQ(switches_for(Math::relaxed), std::pair(-1L, -1L));
  EXPECT_EQ(controls.last_fast_math, 0);
}

TEST_F(MetalBackend, WideBuiltInsAreRewrittenAndSpareTheOtherKernels) {
  const std::string source = std::string(twice) + R"(
    template <class T, class Index> kernel void
    place(device T* x, Index i [[thread_position_in_grid]]) { x[i] = i; }
    template [[host_name("deduced")]] kernel void place(device uint*, ulong);
    kernel void wide(device uint* x, ulong i [[thread_position_in_grid]]) {})";
  naive.run(source, "twice", 1, 1, 1);
  EXPECT_NE(naive.error().find("'ulong' is not valid"), std::string::npos);

  const Library library = device.compile(source);
  const Array x = poisoned(device, {3}, DType::uint32);
  for (const char* name : {"deduced", "twice"}) {
    const Kernel kernel = library.kernel(name);
    kernel.launch(kernel.plan(Threads{3}), {x});
  }
  EXPECT_TRUE(all_equal(x, Words{0, 2, 4}));
}

TEST_F(MetalBackend, AReplayIsOneCommandBuffer) {
  const Kernel kernel = device.compile(twice).kernel("twice");
  const Array x = device.array(Words{1, 2, 3});
  Sequence sequence(device);
  for (const uint64_t threads : {3, 2, 1}) {
    sequence.add(kernel, kernel.plan(Threads{threads}), {x});
  }
  const uint64_t before = controls.commits;
  sequence.replay();
  EXPECT_EQ(controls.commits, before + 1);
  EXPECT_TRUE(all_equal(x, Words{8, 8, 6}));

  controls.next_failure = "Caused GPU Timeout Error";
  sequence.replay();
  EXPECT_TRUE(throws<DeviceError>([&] { device.wait(); },
                                  {{"aborted 'twice': Caused"}}));
}

TEST_F(MetalBackend, AReadFailsWithTheErrorOfTheFirstOfThreeBuffers) {
  const Kernel kernel = device.compile(twice).kernel("twice");
  const Array x = device.array(Words{1, 2, 3});
  const uint64_t before = controls.commits;
  controls.next_failure = "Caused GPU Address Fault Error";
  for (int launch = 0; launch < 3; ++launch) {
    kernel.launch(kernel.plan(Threads{3}), {x});
  }
  EXPECT_EQ(controls.commits, before + 3);
  EXPECT_TRUE(throws<DeviceError>([&] { x.to_vector<uint32_t>(); },
                                  {{"'twice'", "Address Fault"}}));
}

TEST_F(MetalBackend, ThreadgroupMemoryIsGivenInSixteens) {
  const Kernel kernel = device
                            .compile(R"(
    kernel void k(device uint* x, threadgroup uint* a [[threadgroup(0)]],
                  threadgroup uint* b [[threadgroup(1)]]) {
      a[0] = 1; b[34] = 2; *x = a[0] + b[34];
    })")
                            .kernel("k");
  const Array x = poisoned(device, {1}, DType::uint32);
  kernel.launch(kernel.plan(Groups{1}, GroupSize{1}, {{{0, 4}, {1, 140}}}),
                {x});
  EXPECT_TRUE(all_equal(x, Words{3}));
  EXPECT_EQ(controls.threadgroup_memory_bytes,
            (std::map<uint64_t, uint64_t>{{0, 16}, {1, 144}}));
}

TEST_F(MetalBackend, DoubleIsRefused) {
  const std::string source =
      "kernel void k(device uint* x) { *x = double(1); }";
  naive.run(source, "k", 1, 1, 1);
  EXPECT_NE(naive.error().find("'double'"), std::string::npos);
  EXPECT_TRUE(throws<CompileError>([&] { device.compile(source).kernel("k"); },
                                   {{"double", "float"}}));
}

TEST_F(MetalBackend, HostMemoryAndForeignBuffersAreUsedInPlace) {
  Words host = {1, 2, 3};
  double_each(
      device.wrap({.data = host.data(), .shape = {3}, .dtype = DType::uint32}));
  EXPECT_EQ(host, (Words{2, 4, 6}));

  constexpr uint64_t storage_mode_private = 32;
  const metal::Object buffer = metal::adopted(
      send(naive.device(), metal::new_buffer, 12, storage_mode_private));
  const Array x =
      device.wrap_metal_buffer(buffer.get()).reinterpret(DType::uint32);
  x.write(std::as_bytes(std::span(host)));
  double_each(x.view({2}, {1}, 1));
  EXPECT_TRUE(all_equal(
      device.wrap_metal_buffer(buffer.get()).reinterpret(DType::uint32),
      Words{2, 8, 12}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { Device::open("cpu").wrap_metal_buffer(buffer.get()); }));
}

TEST_F(MetalBackend, MemoryThatCannotBeHadIsAnError) {
  const uint64_t limit = device.limits().max_buffer_bytes;
  EXPECT_TRUE(
      throws<DeviceError>([&] { device.empty({limit + 1}, DType::uint8); },
                          {{}, limit + 1, limit}));
  controls.is_out_of_memory = true;
  EXPECT_TRUE(throws<DeviceError>([&] { device.empty({9}, DType::uint8); },
                                  {{"no memory", "still usable"}}));
  controls.is_out_of_memory = false;
  const Array x = device.array(Words{1, 2});
  double_each(x);
  EXPECT_TRUE(all_equal(x, Words{2, 4}));
}

TEST_F(MetalBackend, RepeatedWorkLeavesNoObjectBehind) {
  const auto work = [&] {
    double_each(device.zeros({5}, DType::uint32));
    device.new_stream().fill_bytes(device.empty({4}, DType::uint32), 1);
    device.wait();
    return controls.live_objects;
  };
  const uint64_t before = work();
  EXPECT_EQ(work(), before);
}

TEST_F(MetalBackend, ItComesFirstOnlyAfterItsSelfTest) {
  // The outcome is kept for the process, so each needs one of its own.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        controls.pipeline_limit = controls.grid_modulus = 64;
        _exit(Device::available().back().name == "metal" ? 0 : 1);
      },
      testing::ExitedWithCode(0), "Metal failed its self-test");
  EXPECT_EQ(Device::available().back().name, "cpu");

  const Diagnosis diagnosis = diagnose().back();
  EXPECT_EQ(diagnosis.status, Diagnosis::Status::works) << diagnosis.problem;
  EXPECT_NE(diagnosis.findings.back().second.find("Apple hardware"),
            std::string::npos);
}

TEST_F(MetalBackend, TheDoubleStopsMisuse) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(
      send(naive.device(), metal::Method<void()>{"libraryDataContents"}),
      "unrecognized selector");
  EXPECT_DEATH(send(naive.device(), metal::device_name), "no pool");
  EXPECT_EXIT(
      {
        send(naive.device(), metal::new_buffer, 4, 0);
        exit(0);
      },
      testing::ExitedWithCode(1), "leaked");
}

}  // namespace
}  // namespace metalloid::test
