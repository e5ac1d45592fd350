#include <latch>
#include <thread>

#include "support/fixture.h"

namespace metalloid::test {
namespace {

using Streams = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Streams);

constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;

kernel void advance(device uint* x, constant uint& step, uint id [[thread_position_in_grid]]) {
  x[id] = x[id] * 3 + step;
}

kernel void total(device atomic_uint* sums, device const uint* x, constant uint& slot,
                  uint id [[thread_position_in_grid]]) {
  const uint sum = simd_sum(x[id]);
  if (simd_is_first()) atomic_fetch_add_explicit(sums + slot, sum, memory_order_relaxed);
}
)";

/// What `advance` makes of zero with the steps first, first + 1, ...
uint32_t advanced(uint32_t first, uint32_t steps) {
  uint32_t x = 0;
  for (uint32_t i = 0; i < steps; ++i) {
    x = x * 3 + first + i;
  }
  return x;
}

TEST_P(Streams, LaunchesRunInOrderWithTheirOwnNumbers) {
  const Kernel kernel = compile(source).kernel("advance");
  const Array x = device().zeros({5000}, DType::uint32);
  const Plan plan = kernel.plan(Threads{5000});
  for (uint32_t step = 0; step < 2000; ++step) {
    kernel.launch(plan, {x, step});
  }
  EXPECT_TRUE(all_equal(x, std::vector(5000, advanced(0, 2000))));
}

TEST_P(Streams, AWriteWaitsForAnEarlierRead) {
  const Library library = compile(source);
  const Kernel advance = library.kernel("advance");
  const Kernel total = library.kernel("total");
  const uint32_t count = GetParam() == "cuda" ? 1 << 20 : 1 << 12;
  constexpr uint32_t rounds = 1000;
  const Array sums = device().zeros({rounds}, DType::uint32);
  device().wait();
  const Stream stream = device().new_stream();
  for (uint32_t round = 0; round < rounds; ++round) {
    // Dropped while its work may still be queued.
    const Array ones = stream.scratch({count}, DType::uint32);
    stream.fill_bytes(ones, 0);
    advance.launch(advance.plan(Threads{count}), {ones, 1}, stream);
    total.launch(total.plan(Threads{count}, GroupSize{256}),
                 {sums, ones, round}, stream);
    stream.fill_bytes(ones, 7);
  }
  stream.wait();
  EXPECT_TRUE(all_equal(sums, std::vector(rounds, count)));
}

TEST_P(Streams, QueuedWorkOutlivesItsHandles) {
  will_compile(source);
  const Stream stream = device().new_stream();
  const Array out = poisoned<uint32_t>(1 << 20);
  {
    const Kernel kernel = device().compile(source).kernel("advance");
    const Array x = device().zeros({out.size()}, DType::uint32);
    device().wait();
    for (uint32_t step = 0; step < 20; ++step) {
      kernel.launch(kernel.plan(Threads{x.size()}), {x, step}, stream);
    }
    stream.copy(x, out);
  }
  const Array reuses_the_memory = poisoned<uint32_t>(out.size());
  stream.wait();
  EXPECT_TRUE(all_equal(out, std::vector(out.size(), advanced(0, 20))));
  EXPECT_TRUE(all_equal(reuses_the_memory, std::vector(out.size(), ~0U)));
}

TEST_P(Streams, ManyHostThreadsShareALibrary) {
  will_compile(source);
  const Device target = device();
  const Library library = target.compile(source);
  constexpr uint32_t threads = 15;
  constexpr uint32_t count = 3000;
  std::latch start(threads);
  const auto work = [&](uint32_t me) {
    const Array x = target.zeros({count}, DType::uint32);
    const Array sum = target.zeros({1}, DType::uint32);
    target.wait();
    const Stream stream =
        me % 2 == 0 ? target.default_stream() : target.new_stream();
    const Kernel advance = library.kernel("advance");
    const Kernel total = library.kernel("total");
    for (uint32_t step = 0; step < 50; ++step) {
      advance.launch(advance.plan(Threads{count}), {x, me + step}, stream);
    }
    total.launch(total.plan(Threads{count}, GroupSize{32 * (me + 1)}),
                 {sum, x, 0}, stream);
    stream.wait();
    EXPECT_EQ(sum.to_vector<uint32_t>()[0], advanced(me, 50) * count);
  };
  std::vector<std::thread> workers;
  for (uint32_t me = 0; me < threads; ++me) {
    workers.emplace_back([&, me] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(me));
    });
  }
  for (std::thread& worker : workers) {
    worker.join();
  }
}

TEST(NamedDevice, NeverFallsBack) {
  EXPECT_TRUE(throws<DeviceError>([] { Device::open("cuda:99"); }, {{"cuda"}}));
  EXPECT_TRUE(throws<Error>([] { Device::open("abacus"); }, {{"abacus"}}));
}

}  // namespace
}  // namespace metalloid::test
