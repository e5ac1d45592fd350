#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <future>
#include <thread>

#include "metalloid/detail/once.h"
#include "support/fixture.h"
#include "support/private_cache.h"
#include "support/sanitizers.h"

namespace metalloid::test {
namespace {

constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;
kernel void saxpy(device float* y, device const float* x, constant float& a,
                  uint i [[thread_position_in_grid]]) { y[i] += a * x[i]; }

kernel void reverse(device uint* out, threadgroup uint* extra [[threadgroup(1)]],
                    uint i [[thread_position_in_grid]],
                    uint t [[thread_index_in_threadgroup]]) {
  threadgroup uint slots[65];
  if (t >= 40) return;
  slots[t] = i;
  extra[t] = simd_sum(1u);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[i] = slots[39 - t] * 100 + extra[39 - t];
}

kernel void endless(device atomic_uint* n, ulong i [[thread_position_in_grid]]) {
  atomic_fetch_add_explicit(n, 1, memory_order_relaxed);
}

struct Pair { float3 v; int n; };
kernel void typed(device float4* out, constant Pair& pair, constant float3* list,
                  device const uchar* any, constant uchar& small) {
  out[0] = float4(pair.v + list[1], pair.n + any[0] + small);
}

kernel void deep(device float* out, constant uint& n) {
  float local[200000];
  for (uint k = 0; k < n; ++k) local[k] = out[k];
  out[0] = local[uint(out[1])];
}
)";

const Library& library() {
  static const Library shared = Device::open("cpu").compile(source);
  return shared;
}

bool saxpy_is_right(size_t size, float a) {
  const Kernel saxpy = library().kernel("saxpy");
  const Array x = saxpy.device().array(std::vector<float>(size, 3));
  const Array y = saxpy.device().array(std::vector<float>(size, 1));
  saxpy.launch(saxpy.plan(Threads{size}), {y, x, a});
  return y.to_vector<float>() == std::vector<float>(size, 1 + a * 3);
}

bool reverse_is_right(uint32_t groups) {
  const Kernel kernel = library().kernel("reverse");
  const Array out = kernel.device().zeros({groups * 64}, DType::uint32);
  kernel.launch(kernel.plan(Groups{groups}, GroupSize{64}, {{{1, 160}}}),
                {out});
  std::vector<uint32_t> expected(out.size());
  for (uint32_t i = 0; i < expected.size(); ++i) {
    const uint32_t t = i % 64;
    expected[i] = t >= 40 ? 0 : (i - t + 39 - t) * 100 + (t < 8 ? 8 : 32);
  }
  return out.to_vector<uint32_t>() == expected;
}

TEST(Cpu, ManyThreadsCompileAndLaunchAtOnce) {
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int index = 0; index < 8; ++index) {
    threads.emplace_back([&right, index] {
      for (int round = 0; round < 10; ++round) {
        right += saxpy_is_right(1 + 20011 * round, index) &&
                         reverse_is_right(1 + 20 * round)
                     ? 1
                     : 0;
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_EQ(right, 80);
  EXPECT_EQ(library().kernel("reverse").static_threadgroup_memory_bytes(),
            260U);
}

TEST(Cpu, WorksInAChildForkedDuringALaunch) {
  if (is_sanitized) {
    skip(
        "Not run: a sanitizer's own locks and threads do not survive this "
        "fork.");
  }
  ASSERT_TRUE(reverse_is_right(1));
  std::atomic<bool> is_done = false;
  std::thread busy([&] {
    while (!is_done) {
      EXPECT_TRUE(reverse_is_right(300));
    }
  });
  for (int round = 0; round < 10; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      _exit(reverse_is_right(500) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  is_done = true;
  busy.join();
}

TEST(OncePerProcess, AChildDoesNotWaitForAThreadOfItsParent) {
  if (is_sanitized) {
    skip("Not run: a sanitizer's own threads do not survive this fork.");
  }
  const auto value_of = [](const char* key, const std::function<int()>& make) {
    return detail::once_per_process(key, [&] { return make(); });
  };
  std::promise<void> has_begun;
  std::promise<int> result;
  std::future<int> awaited = result.get_future();
  std::thread maker([&] {
    value_of("slow", [&] {
      has_begun.set_value();
      return awaited.get();
    });
  });
  has_begun.get_future().wait();
  EXPECT_EQ(value_of("other", [] { return 1; }), 1);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(value_of("slow", [] { return 2; }) == 2 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  result.set_value(3);
  maker.join();
  EXPECT_EQ(value_of("slow", [] { return 4; }), 3);
  EXPECT_EQ(detail::once_per_process("slow", [] { return 5; }), 5);
}

TEST(FunctionConstants, AKernelsOwnOverrideTheLibrarysByNameOrIndex) {
  for (const auto& [first, second] : {std::pair("n", "7"), {"7", "n"}}) {
    const Kernel kernel = Device::open("cpu")
                              .compile(
                                  "constant int n [[function_constant(7)]];\n"
                                  "kernel void k(device int* y) { *y = n; }",
                                  {.constants = {{first, {1}}}})
                              .kernel("k", {{second, {2}}});
    const Array y = kernel.device().zeros({1}, DType::int32);
    kernel.launch(kernel.plan(Threads{1}), {y});
    EXPECT_TRUE(all_equal<int>(y, {2})) << first << ", then " << second;
  }
}

TEST(Cpu, AnInterruptStopsALongLaunch) {
  const Kernel kernel = library().kernel("endless");
  const Array count = kernel.device().zeros({1}, DType::uint32);
  const InterruptScope scope([] { throw std::logic_error("stop"); });
  EXPECT_THROW(kernel.launch(kernel.plan(Threads{1ULL << 50}), {count}),
               std::logic_error);
  EXPECT_GT(count.to_vector<uint32_t>()[0], 0U);
}

TEST(Cpu, AnInterruptStopsAnEndlessLoopOnAThreadThatBlocksSignals) {
  if (is_sanitized) {
    GTEST_SKIP() << "ThreadSanitizer holds a signal back until a library call.";
  }
  const Kernel kernel = Device::open("cpu")
                            .compile(R"(
      kernel void k(device uint* y, constant uint& n) { while (n != 0) {} *y = 1; })")
                            .kernel("k");
  const Array y = kernel.device().zeros({1}, DType::uint32);
  int polls = 0;
  std::thread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    const InterruptScope scope([&] {
      if (++polls == 3) {
        throw std::logic_error("stop");
      }
    });
    EXPECT_THROW(kernel.launch(kernel.plan(Threads{1}), {y, 1}),
                 std::logic_error);
    EXPECT_TRUE(all_equal<uint32_t>(y, {0}));
    kernel.launch(kernel.plan(Threads{1}), {y, 0});
  }).join();
  EXPECT_TRUE(all_equal<uint32_t>(y, {1}));
}

TEST(Cpu, OverlappingBuffersAreNotTakenForDistinct) {
  const Kernel saxpy = library().kernel("saxpy");
  const Array y = saxpy.device().array(std::vector<float>(100, 2));
  saxpy.launch(saxpy.plan(Threads{100}), {y, y, 3});
  EXPECT_TRUE(all_equal(y, std::vector<float>(100, 8)));
}

TEST(Arguments, AreCheckedAgainstTheSignature) {
  const Kernel kernel = library().kernel("typed");
  const Array out = kernel.device().zeros({8}, DType::float32);
  struct Pair {
    std::array<float, 4> v;
    std::array<int, 4> n;
  };
  const std::vector<Argument> good = {
      out, bytes_of(Pair{{1, 2, 3}, {4}}), Numbers{0, 0, 0, 10, 20, 30},
      kernel.device().array(std::vector<int>{5}), 255};
  const Plan plan = kernel.plan(Threads{1});
  const auto refuses = [&](size_t index, const Argument& bad,
                           const ExpectedError& expected) {
    std::vector<Argument> arguments = good;
    arguments[index] = bad;
    return throws<ArgumentError>([&] { kernel.launch(plan, arguments); },
                                 expected);
  };
  EXPECT_TRUE(throws<ArgumentError>([&] { kernel.launch(plan, {out}); },
                                    {{"out, pair, list"}, 1, 5}));
  EXPECT_TRUE(refuses(0, out.reinterpret(DType::int32),
                      {{"Argument 0 of 'typed'", "int32", "float32"}}));
  EXPECT_TRUE(refuses(0, out.read_only(), {{"read-only"}}));
  EXPECT_TRUE(refuses(0, out.view({4}, {2}), {{"strided(x)"}}));
  EXPECT_TRUE(refuses(0, out.view({4}, {1}, 1), {{"aligned"}, 4, 16}));
  EXPECT_TRUE(refuses(0, out.view({6}, {1}), {{"whole number"}, 24, 16}));
  EXPECT_TRUE(refuses(0, 1.0, {{"may write"}}));
  EXPECT_TRUE(refuses(1, bytes_of(1.0), {{"padding"}, 8, 32}));
  EXPECT_TRUE(refuses(1, out.view({4}, {1}), {{}, 16, 32}));
  EXPECT_TRUE(refuses(1, 1, {{"bytes"}}));
  EXPECT_TRUE(refuses(2, Numbers{1, 2, 3, 4}, {{"multiple"}, 4, 3}));
  EXPECT_TRUE(refuses(
      4, 256, {{"is 256, but uchar holds whole numbers from 0 to 255"}}));
  EXPECT_TRUE(all_equal(out, std::vector<float>(8)));
  kernel.launch(plan, good);
  EXPECT_TRUE(all_equal<float>(out, {11, 22, 33, 264, 0, 0, 0, 0}));
}

TEST(Cpu, RefusesMoreStackThanAThreadHas) {
  EXPECT_TRUE(throws<CompileError>([] { library().kernel("deep"); },
                                   {{"'deep'"}, std::nullopt, 512 << 10}));
}

TEST(Cpu, AShiftOperatorMayChangeItsOperand) {
  const Kernel kernel = Device::open("cpu")
                            .compile(R"(
      struct Feed { void operator>>(thread uint& x) const thread { x = 1; } };
      kernel void k(device uint* y) { uint x = 0; Feed{} >> x; *y = x; })")
                            .kernel("k");
  const Array y = kernel.device().zeros({1}, DType::uint32);
  kernel.launch(kernel.plan(Threads{1}), {y});
  EXPECT_TRUE(all_equal<uint32_t>(y, {1}));
}

TEST(Cpu, BlamesTheUsersLine) {
  const Library bad = Device::open("cpu").compile(
      "kernel void k(device float* y) {\n  y[0] = missing;\n}",
      {.file_name = "bad.metal"});
  EXPECT_TRUE(throws<CompileError>([&] { bad.kernel("k"); },
                                   {{"[compile] bad.metal:2: ", "missing"}}));
}

}  // namespace
}  // namespace metalloid::test
