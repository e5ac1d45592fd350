#include <thread>

#include "support/fixture.h"

namespace metalloid::test {
namespace {

using Sequences = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Sequences);

using Words = std::vector<uint32_t>;

constexpr std::string_view source = R"(
kernel void advance(device uint* x, constant uint& step, uint id [[thread_position_in_grid]]) {
  x[id] = x[id] * 3 + step + id;
}

kernel void mirror(device uint* to, device const uint* from, constant uint* terms,
                   constant uint& last, constant uint& step,
                   uint id [[thread_position_in_grid]], uint n [[threads_per_grid]]) {
  to[id] = from[n - 1 - id] * 5 + terms[last] + step;
}
)";

Words advanced(Words x, uint32_t step) {
  for (uint32_t id = 0; id < x.size(); ++id) {
    x[id] = x[id] * 3 + step + id;
  }
  return x;
}

Words mirrored(const Words& from, uint32_t term) {
  Words to(from.rbegin(), from.rend());
  for (uint32_t& word : to) {
    word = word * 5 + term;
  }
  return to;
}

/// Each launch reads what other groups of the last one wrote.
void expect_order(const Library& library) {
  constexpr uint32_t count = 1000;
  const Kernel advance = library.kernel("advance");
  const Kernel mirror = library.kernel("mirror");
  const Device device = advance.device();
  const Array x = device.zeros({count}, DType::uint32);
  Sequence sequence(device);
  {
    // Only the sequence holds it from here on.
    const Array y = poisoned(device, {count}, DType::uint32);
    const Plan plan = mirror.plan(Threads{count});
    sequence.add(mirror, plan, {y, x, Numbers{1, 2}, 1, 0});
    sequence.add(advance, advance.plan(Threads{count}), {y, 0});
    sequence.add(advance, advance.plan(Threads{0}), {y, 0});
    sequence.add(mirror, plan, {x, y, Numbers{7}, 0, 0});
  }
  EXPECT_EQ(sequence.size(), 4U);
  Words expected(count);
  EXPECT_TRUE(all_equal(x, expected));

  // Nothing waits between replays, so each must keep its own value.
  const Stream stream = device.new_stream();
  for (uint32_t step = 0; step < 300; ++step) {
    sequence.replay({{"step", step}}, stream);
    expected = mirrored(advanced(mirrored(expected, 2 + step), step), 7 + step);
  }
  stream.wait();
  EXPECT_TRUE(all_equal(x, expected));
}

TEST_P(Sequences, ReplaysRunInOrderWithTheirOwnNumbers) {
  expect_order(compile(source));
}

TEST_P(Sequences, SlicedLaunchesAreReplayedWhole) {
  expect_order(compile(source, {}, {.max_threads_per_axis = 256}));
}

TEST_P(Sequences, AChangeLastsAndMayNameOneLaunch) {
  const Kernel advance = compile(source).kernel("advance");
  const Array x = upload(Words{1, 2});
  const Plan plan = advance.plan(Threads{2});
  Sequence sequence(device());
  sequence.replay();
  sequence.add(advance, plan, {x, 10});
  sequence.replay();
  const size_t second = sequence.add(advance, plan, {x, 20});
  sequence.set({{"step", 30, second}});
  sequence.replay();
  sequence.replay();
  Words expected = {1, 2};
  for (const uint32_t step : {10, 10, 30, 10, 30}) {
    expected = advanced(expected, step);
  }
  EXPECT_TRUE(all_equal(x, expected));
}

TEST_P(Sequences, AValueMayChangeItsSize) {
  const Kernel mirror = compile(source).kernel("mirror");
  const Array to = poisoned<uint32_t>(2);
  Sequence sequence(device());
  sequence.add(mirror, mirror.plan(Threads{2}),
               {to, upload(Words{1, 2}), Numbers{0}, 0, 0});
  for (const uint32_t length : {1, 2000, 1}) {
    Numbers terms(length, 0);
    terms.back() = length;
    sequence.replay({{"terms", terms}, {"last", length - 1}});
    EXPECT_TRUE(all_equal(to, mirrored({1, 2}, length)));
  }
}

TEST_P(Sequences, WhatIsRefusedChangesAndRunsNothing) {
  const Kernel advance = compile(source).kernel("advance");
  const Array x = upload(Words{1});
  const Plan plan = advance.plan(Threads{1});
  Sequence sequence(device());
  sequence.add(advance, plan, {x, 10});
  EXPECT_THROW(sequence.add(advance, plan, {x}), ArgumentError);
  const auto is_refused = [&](const Change& change, const char* words) {
    return throws<ArgumentError>(
        [&] { sequence.replay({{"step", 99}, change}); }, {{words}});
  };
  EXPECT_TRUE(
      is_refused({"stop", 1}, "no parameter 'stop'. Change one of 'step'"));
  EXPECT_TRUE(is_refused({"step", 1, 1}, "no launch 1"));
  EXPECT_TRUE(is_refused({"x", 1}, "was recorded as an array"));
  EXPECT_TRUE(is_refused({"step", x}, "is given an array"));
  EXPECT_TRUE(is_refused({"step", -1}, "step) is -1"));
  sequence.replay();
  EXPECT_TRUE(all_equal(x, advanced({1}, 10)));
}

TEST_P(Sequences, ThreadsMayShareOne) {
  const Kernel advance = compile(source).kernel("advance");
  const Array x = upload(Words{1, 2});
  Sequence sequence(device());
  sequence.add(advance, advance.plan(Threads{2}), {x, 0});
  const auto replay = [sequence]() mutable {
    for (int round = 0; round < 100; ++round) {
      sequence.replay({{"step", 4}});
    }
  };
  std::thread other(replay);
  std::thread(replay).join();
  other.join();
  Words expected = {1, 2};
  for (int round = 0; round < 200; ++round) {
    expected = advanced(expected, 4);
  }
  EXPECT_TRUE(all_equal(x, expected));
}

}  // namespace
}  // namespace metalloid::test
