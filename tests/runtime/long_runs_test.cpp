// Each test does its work once to fill the pools and caches, and then again
// while memory is watched.
#include <future>
#include <iostream>
#include <latch>

#include "base/format.h"
#include "memory_use.h"
#include "support/fixture.h"
#include "support/private_cache.h"

namespace metalloid::test {
namespace {

using Words = std::vector<uint32_t>;

constexpr uint32_t width = 64;
constexpr uint32_t host_threads = 16;
constexpr int64_t mebibyte = 1 << 20;

/// Each launch moves every word along, so one that is lost, repeated, out of
/// order or given another's number changes the result.
std::string source_with(uint32_t factor) {
  return formatted(R"(
    #include <metal_stdlib>
    using namespace metal;
    uint next_lanes(uint value) {{ return simd_shuffle_rotate_down(value, 1); }}
    kernel void advance(device uint* x, constant uint& step,
                        uint i [[thread_position_in_grid]]) {{
      x[i] = next_lanes(x[i]) * {}u + step;
    }})",
                   factor);
}

/// The words on the device, and what the host works out that they hold.
class Chain {
 public:
  Chain(const Device& device, uint32_t factor)
      : kernel_(device.compile(source_with(factor)).kernel("advance")),
        factor_(factor),
        words_(device.array(expected())) {}

  /// With a new plan and a new view, as a program that keeps neither has.
  void launch(uint32_t step, const Stream& stream) {
    kernel_.launch(plan(), {words_.reshape({2, width / 2}), step}, stream);
    note(step);
  }

  void replay(uint32_t step, const Stream& stream) {
    if (sequence_.size() == 0) {
      sequence_.add(kernel_, plan(), {words_, 0});
    }
    sequence_.replay({{"step", step}}, stream);
    note(step);
  }

  /// Takes the words through memory that is dropped while work is queued.
  void detour(const Stream& stream) const {
    const Array scratch = stream.scratch({mebibyte / 4}, DType::uint32);
    stream.copy(words_, scratch.view({width}, {1}));
    stream.fill_bytes(words_, poison_byte);
    stream.copy(scratch.view({width}, {1}), words_);
  }

  testing::AssertionResult is_right(const Stream& stream) const {
    stream.wait();
    return all_equal(words_, expected());
  }

 private:
  Plan plan() const { return kernel_.plan(Threads{width}, GroupSize{32}); }

  void note(uint32_t step) {
    scale_ *= factor_;
    sum_ = sum_ * factor_ + step;
    ++steps_;
  }

  Words expected() const {
    Words words(width);
    for (uint32_t i = 0; i < width; ++i) {
      const uint32_t origin = i / 32 * 32 + (i + steps_) % 32;
      words[i] = static_cast<uint32_t>(hash_of(origin)) * scale_ + sum_;
    }
    return words;
  }

  Kernel kernel_;
  uint32_t factor_;
  uint32_t steps_ = 0;
  uint32_t scale_ = 1;
  uint32_t sum_ = 0;
  Array words_;
  Sequence sequence_{kernel_.device()};
};

class LongRuns : public DeviceTest {
 protected:
  void SetUp() override { will_compile(source_with(3)); }

  /// What may come once and late: a helper thread's fibers, or a driver's
  /// buffers. The smallest leak, 32 bytes a launch, is over it in a long run.
  MemoryUse allowance() const {
    const int64_t helpers = Device::open("cpu").info().compute_units;
    const int64_t heap =
        GetParam() == "cuda" ? 8 * mebibyte : helpers * mebibyte / 8;
    return {heap, heap + 16 * mebibyte, 64 * mebibyte};
  }

  void expect_flat(const MemoryUse& before) const {
    const auto is_flat =
        grew_at_most(allowance(), before, memory_use(device()));
    EXPECT_TRUE(is_flat);
    std::cout << is_flat.message() << '\n';
  }

  void launch_in_turn(uint32_t launches) const {
    const Device target = device();
    Chain chain(target, 3);
    const auto run = [&](uint32_t count) {
      for (uint32_t first = 0; first < count; first += 1000) {
        const Stream stream =
            first % 2000 == 0 ? target.default_stream() : target.new_stream();
        for (uint32_t step = first; step < first + 1000; ++step) {
          chain.launch(step, stream);
          if (step % 100 == 0) {
            chain.replay(~step, stream);
            chain.detour(stream);
          }
        }
        ASSERT_TRUE(chain.is_right(stream)) << "after launch " << first;
        target.empty({mebibyte}, DType::uint8);
      }
    };
    run(std::max(2000U, launches / 50));
    const MemoryUse before = memory_use(target);
    run(launches);
    expect_flat(before);
  }

  /// With fewer sources than threads, several wait for the same compile.
  void compile_and_launch_at_once(uint32_t sources, uint32_t rounds) const {
    const Device target = device();
    const PrivateCache cache;
    const auto work = [&](uint32_t me, uint32_t round) {
      Chain chain(target, 5 + 2 * (sources + (me + round) % sources));
      const Stream stream =
          me % 2 == 0 ? target.default_stream() : target.new_stream();
      for (uint32_t step = 0; step < 100; ++step) {
        chain.launch(me * 1000 + step, stream);
      }
      chain.replay(round, stream);
      chain.detour(stream);
      EXPECT_TRUE(chain.is_right(stream)) << me << " in round " << round;
    };
    const auto run = [&](uint32_t count) {
      std::latch start(host_threads);
      std::vector<std::future<void>> threads;
      threads.reserve(host_threads);
      for (uint32_t me = 0; me < host_threads; ++me) {
        threads.push_back(std::async(std::launch::async, [&, me] {
          start.arrive_and_wait();
          for (uint32_t round = 0; round < count; ++round) {
            work(me, round);
          }
        }));
      }
      for (auto& thread : threads) {
        thread.get();
      }
    };
    run(3);
    if (GetParam() != "metal") {
      EXPECT_GE(verify_cache().sound_entries, sources);
    }
    const MemoryUse before = memory_use(target);
    run(rounds);
    expect_flat(before);
  }
};
METALLOID_ON_EVERY_DEVICE(LongRuns);

TEST_P(LongRuns, TwentyThousandLaunches) { launch_in_turn(20'000); }
TEST_P(LongRuns, SlowAMillionLaunches) { launch_in_turn(1'000'000); }

TEST_P(LongRuns, SixteenThreadsCompileAndLaunch) {
  compile_and_launch_at_once(2, 3);
}

TEST_P(LongRuns, SlowSixteenThreadsCompileSixteenSources) {
  compile_and_launch_at_once(16, 50);
}

TEST_P(LongRuns, ALeakWouldBeSeen) {
  const Device target = device();
  const MemoryUse before = memory_use(target);
  const Array kept =
      poisoned<uint8_t>(4 * (GetParam() == "cuda" ? allowance().device_bytes
                                                  : allowance().heap_bytes));
  EXPECT_FALSE(grew_at_most(allowance(), before, memory_use(target)));
}

}  // namespace
}  // namespace metalloid::test
