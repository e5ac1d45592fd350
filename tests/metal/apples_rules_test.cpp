// Where Metal promises less than CUDA and the CPU do.
#include <numeric>

#include "metal/naive.h"
#include "metalloid/metal.h"
#include "support/checks.h"
#include "support/data.h"

namespace metalloid::test {
namespace {

namespace metal = backend::metal;
using Words = std::vector<uint32_t>;

constexpr uint64_t private_storage = 2 << 4;
constexpr uint64_t untracked = 1 << 8;

class ApplesRules : public OnTheDouble {
 protected:
  Array foreign(uint64_t size_bytes, uint64_t options) {
    const metal::Object buffer = metal::adopted(
        send(naive.device(), metal::new_buffer, size_bytes, options));
    return device.wrap_metal_buffer(buffer.get());
  }

  /// Each launch appends a decimal digit to x[0].
  Kernel append = device
                      .compile(
                          "kernel void append(device uint* x, constant uint& "
                          "digit) { *x = 10 * *x + digit; }")
                      .kernel("append");
  Plan one = append.plan(Threads{1});
};

TEST_F(ApplesRules, WorkOnUntrackedBuffersKeepsItsOrder) {
  const Array x = foreign(4, untracked).reinterpret(DType::uint32);
  const Array y = foreign(4, untracked).reinterpret(DType::uint32);
  const Stream stream = device.default_stream();
  stream.fill_bytes(x, 0);
  for (const uint32_t digit : {1, 2, 3}) {
    append.launch(one, {x, digit});
  }
  stream.copy(x, y);
  append.launch(one, {y, 4});
  EXPECT_TRUE(all_equal(y, Words{1234}));
}

TEST_F(ApplesRules, AnotherOwnersQueueKeepsItsOrderWithoutOurFence) {
  const Array x = foreign(4, untracked).reinterpret(DType::uint32);
  const metal::AutoreleasePool pool;
  const metal::Object queue =
      metal::adopted(send(naive.device(), metal::new_command_queue));
  const auto owner_fills = [&](const Array& array, uint8_t byte) {
    metal::Id commands = send(queue.get(), metal::command_buffer);
    metal::Id encoder = send(commands, metal::blit_encoder);
    send(encoder, metal::fill_buffer,
         static_cast<metal::Id>(metal_buffer_of(array)), {0, 4}, byte);
    send(encoder, metal::end_encoding);
    send(commands, metal::commit);
  };
  const Stream stream = device.wrap_stream(queue.get());
  owner_fills(x, 0);
  append.launch(one, {x, 7}, stream);
  stream.wait();
  EXPECT_TRUE(all_equal(x, Words{7}));
  append.launch(one, {x, 7}, stream);
  owner_fills(x, 1);
  stream.wait();
  EXPECT_TRUE(all_equal(x, Words{0x01010101}));
}

TEST_F(ApplesRules, BuffersThatOverlapSeeEachOthersStores) {
  const Kernel kernel = device
                            .compile(R"(
    kernel void chain(device uint* to, device const uint* from, constant uint& n) {
      for (uint i = 0; i < n; ++i) to[i] = from[i] + 1;
    })")
                            .kernel("chain");
  const Array x = device.array(Words{5, 0, 0, 0});
  kernel.launch(one, {x.view({3}, {1}, 1), x, 3});
  EXPECT_TRUE(all_equal(x, Words{5, 6, 7, 8}));
}

TEST_F(ApplesRules, ASourceIsReadAsTheVersionThatAppleCompiles) {
  const auto version_seen = [&](const CompileOptions& options) {
    // The comment keeps an earlier library from being used again.
    const std::string source = "// " + std::to_string(controls.commits) + R"(
      #if __METAL_VERSION__ == 320
      kernel void k(device uint* x [[buffer(0)]]) { *x = 320; }
      #else
      kernel void k(device uint* x [[buffer(1)]]) { *x = __METAL_VERSION__; }
      #endif)";
    const Array x = poisoned(device, {1}, DType::uint32);
    device.compile(source, options).kernel("k").launch(one, {x});
    const uint32_t seen = x.to_vector<uint32_t>()[0];
    EXPECT_EQ(controls.last_language_version, seen);
    return seen;
  };
  const CompileOptions four = {.defines = {{"__METAL_VERSION__", "400"}}};
  EXPECT_EQ(version_seen({}), 320U);
  controls.is_macos_14 = true;
  EXPECT_EQ(version_seen({}), 310U);
  EXPECT_TRUE(throws<CompileError>([&] { version_seen(four); },
                                   {{"__METAL_VERSION__", "400", "310"}}));
  controls.is_macos_14 = false;
  controls.is_macos_26 = true;
  EXPECT_EQ(version_seen({}), 320U);
  EXPECT_EQ(version_seen(four), 400U);
}

TEST_F(ApplesRules, ARequiredGroupSizeIsCompiledAsMetal4) {
  controls.is_macos_26 = true;
  const Kernel kernel =
      device
          .compile(
              "[[required_threads_per_threadgroup(1)]] kernel "
              "void k(device uint* x) { *x = "
              "__METAL_VERSION__; }")
          .kernel("k");
  EXPECT_EQ(controls.last_language_version, 400);
  const Array x = poisoned(device, {1}, DType::uint32);
  kernel.launch(kernel.plan(Threads{1}), {x});
  EXPECT_TRUE(all_equal(x, Words{320}));
}

TEST_F(ApplesRules, APrivateBufferIsReachedAtAnyByte) {
  using Octets = std::vector<uint8_t>;
  const Array x = foreign(11, private_storage);
  Octets expected(11);
  std::iota(expected.begin(), expected.end(), 1);
  x.write(std::as_bytes(std::span(expected)));
  const Stream stream = device.default_stream();
  stream.fill_bytes(x.view({2}, {1}, 1), 99);
  stream.copy(x.view({3}, {1}, 2), x.view({3}, {1}, 7));
  EXPECT_TRUE(all_equal(x, Octets{1, 99, 99, 4, 5, 6, 7, 99, 4, 5, 11}));
  EXPECT_TRUE(all_equal(x.view({1}, {1}, 5), Octets{6}));
}

}  // namespace
}  // namespace metalloid::test
