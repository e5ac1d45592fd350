// A fault or a lack of memory says what is still usable. These tests hold each
// message to its word, on the fake driver and on real devices alike.
#include <sys/resource.h>

#include "backend/cuda/backend.h"
#include "base/format.h"
#include "base/numerals.h"
#include "base/process.h"
#include "fake_driver.h"
#include "memory_use.h"
#include "runtime/build.h"
#include "runtime/state.h"
#include "support/assembler.h"
#include "support/fixture.h"
#include "support/private_cache.h"

namespace metalloid::test {
namespace {

constexpr std::string_view source = R"(
kernel void poke(device int* y, constant long& at) { y[at] = 7; }
)";

constexpr uint64_t mebibyte = 1 << 20;

void poke(const Array& y, int64_t at) {
  // A guard would keep it from faulting.
  const Kernel kernel =
      y.device().compile(source, {.unchecked = true}).kernel("poke");
  kernel.launch(kernel.plan(Threads{1}), {y, at});
}

void expect_to_work(const Device& device) {
  const Array y = device.array<int>({1, 2});
  poke(y, 1);
  EXPECT_TRUE(all_equal<int>(y, {1, 7}));
}

/// A kernel that is in the disk cache, and that this process has not loaded.
Library cached_library(const Device& gpu, const std::string& name) {
  const Source fresh = Source::from_text(
      formatted("kernel void {}(device int* y) {{ *y = 1; }}", name));
  const backend::Compiler& compiler =
      detail::Access::state(gpu)->backend.compiler();
  const auto kernel = detail::Access::state(fresh)->kernel(name);
  detail::build_binary(compiler, kernel,
                       compiler.likeliest_variant(kernel.entry));
  return gpu.compile(fresh);
}

/// `fault` is given an array, and makes a kernel called "poke" fault.
void expect_fault_to_be_told(const Device& gpu, const std::string& spare_name,
                             const std::function<void(const Array&)>& fault) {
  const PrivateCache cache;
  const Array on_host = Device::open("cpu").array<int>({3, 4});
  const Array y = gpu.array<int>({1, 2});
  const Library spare = cached_library(gpu, spare_name);
  const Kernel kernel = gpu.compile(source).kernel("poke");
  poke(y, 0);
  gpu.wait();
  const uint64_t entries = verify_cache().sound_entries;

  EXPECT_TRUE(throws<DeviceError>(
      [&] {
        fault(y);
        gpu.wait();
      },
      {{"illegal memory access", "'poke'", "lost to this process",
        "every array on the GPU", "\"cpu\" are still usable", "check"}}));

  const std::vector<std::function<void()>> later_uses = {
      [&] { gpu.wait(); }, [&] { y.to_vector<int>(); },
      [&] { gpu.empty({4}, DType::int32); }, [&] { spare.kernel(spare_name); },
      [&] { kernel.launch(kernel.plan(Threads{1}), {y, 0}); }};
  for (const auto& use : later_uses) {
    EXPECT_TRUE(throws<DeviceError>(
        [&] {
          use();
          // The driver may accept a call, and fail only when it is waited for.
          gpu.wait();
        },
        {{"lost to this process"}}));
  }
  EXPECT_EQ(verify_cache().sound_entries, entries);

  EXPECT_TRUE(all_equal<int>(on_host, {3, 4}));
  expect_to_work(on_host.device());
}

/// There is room for one array of `bytes`, and not for two.
void expect_lack_of_memory_to_be_told(const Device& device, uint64_t bytes) {
  const Array y = device.array<int>({1, 2});
  const Stream stream = device.default_stream();
  const ExpectedError full = {
      {"[allocate]", with_commas(bytes), "still usable", "Free some"}};
  {
    const Array first = device.empty({bytes}, DType::uint8);
    EXPECT_TRUE(throws<DeviceError>(
        [&] { device.empty({bytes}, DType::uint8); }, full));
    EXPECT_TRUE(throws<DeviceError>(
        [&] { stream.scratch({bytes}, DType::uint8); }, full));
    EXPECT_TRUE(all_equal<int>(y, {1, 2}));
    EXPECT_TRUE(all_equal<int>(device.array<int>({5, 6}), {5, 6}));
  }
  // Memory that was freed in either way serves the other.
  EXPECT_NO_THROW(stream.scratch({bytes}, DType::uint8));
  stream.wait();
  EXPECT_NO_THROW(device.empty({bytes}, DType::uint8));
}

class FakeFailures : public testing::Test {
 protected:
  FakeGpu& gpu = FakeGpu::state();
  std::unique_ptr<backend::Backend> hardware =
      backend::cuda::open(FakeGpu::driver(), 0);
  Device device = detail::device_on(*hardware);
};

TEST_F(FakeFailures, AFaultLosesCudaAndNothingElse) {
  require_assembler();
  expect_fault_to_be_told(device, "spare_of_the_fake", [&](const Array& y) {
    poke(y, 0);
    gpu.fault = 700;
  });
  EXPECT_TRUE(gpu.allocations.empty());
}

TEST_F(FakeFailures, ATimeoutHasItsOwnRemedy) {
  gpu.fault = 702;
  EXPECT_TRUE(throws<DeviceError>(
      [&] { device.wait(); }, {{"lost to this process", "shorter launches"}}));
}

TEST_F(FakeFailures, AGpuTooFullToOpenPointsToOtherPrograms) {
  const auto open = [] {
    FakeGpu::driver().check(backend::cuda::status::out_of_memory, "open");
  };
  EXPECT_TRUE(throws<DeviceError>(open, {{"Other programs", "nvidia-smi"}}));
}

TEST_F(FakeFailures, ALackOfMemoryLosesNothing) {
  expect_lack_of_memory_to_be_told(device, 40 * mebibyte);
  EXPECT_TRUE(gpu.allocations.empty());

  const Array held = device.empty({40 * mebibyte}, DType::uint8);
  EXPECT_TRUE(
      throws<DeviceError>([&] { device.empty({30 * mebibyte}, DType::uint8); },
                          {{}, 30 * mebibyte, 24 * mebibyte}));
}

/// Leaves this process so much more address space, while it lives.
class MemoryCap {
 public:
  explicit MemoryCap(uint64_t room_bytes) {
    getrlimit(RLIMIT_AS, &before_);
    const rlimit cap = {mapped_bytes() + room_bytes, before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &cap), 0);
  }
  ~MemoryCap() { setrlimit(RLIMIT_AS, &before_); }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;

 private:
  rlimit before_ = {};
};

TEST(CpuFailures, ALackOfMemoryLosesNothing) {
  const Device cpu = Device::open("cpu");
  expect_to_work(cpu);
  const MemoryCap cap(800 * mebibyte);
  expect_lack_of_memory_to_be_told(cpu, 500 * mebibyte);
  expect_to_work(cpu);
}

TEST(CpuFailures, ALackOfStacksFailsOnlyItsLaunch) {
  const Device cpu = Device::open("cpu");
  const Library library = cpu.compile(R"(
    uint lanes() { return metal::simd_sum(1u); }
    kernel void shallow(device uint* y) { *y = lanes(); }
    kernel void deep(device uint* y, uint i [[thread_position_in_grid]]) {
      volatile uint own[100000];
      own[i] = lanes();
      y[i] = own[i];
    })");
  const Kernel shallow = library.kernel("shallow");
  const Kernel deep = library.kernel("deep");
  const Array y = poisoned(cpu, {1024}, DType::uint32);
  const auto launch = [&](const Kernel& kernel, uint64_t size) {
    kernel.launch(kernel.plan(Groups{1}, GroupSize{size}), {y});
  };
  launch(shallow, 1024);
  poison(y);
  const MemoryCap cap(200 * mebibyte);
  EXPECT_TRUE(
      throws<DeviceError>([&] { launch(deep, 1024); },
                          {{"stacks", "still usable", "smaller group"}}));
  launch(deep, 32);
  EXPECT_TRUE(all_equal(y.view({32}, {1}), std::vector<uint32_t>(32, 32)));
}

class GpuFailures : public DeviceTest {
 protected:
  void SetUp() override { will_compile(source); }

  /// Whether this is a process for the running test alone. If not, it starts
  /// one, and the test passes if it passes there.
  static bool is_in_own_process() {
    constexpr const char* mark = "METALLOID_TEST_IS_ALONE";
    if (environment_variable(mark)) {
      return true;
    }
    const ScopedVariable is_alone(mark, "1");
    const auto& test = *testing::UnitTest::GetInstance()->current_test_info();
    const ProcessResult child =
        run_process({testing::internal::GetArgvs().front(), "--gtest_color=no",
                     formatted("--gtest_filter={}.{}", test.test_suite_name(),
                               test.name())},
                    std::chrono::minutes(5));
    EXPECT_TRUE(child.succeeded() &&
                child.output.find("[       OK ]") != std::string::npos)
        << child.output;
    return false;
  }
};
INSTANTIATE_TEST_SUITE_P(, GpuFailures, testing::Values("cuda"),
                         [](const auto& instance) { return instance.param; });

TEST_P(GpuFailures, AFaultLosesCudaAndNothingElse) {
  const Device gpu = device();
  if (is_in_own_process()) {
    expect_fault_to_be_told(gpu, "spare", [](const Array& y) {
      const auto address = reinterpret_cast<intptr_t>(y.data());
      poke(y, -address / static_cast<intptr_t>(sizeof(int)));
    });
  } else {
    expect_to_work(gpu);
  }
}

TEST_P(GpuFailures, ALackOfMemoryLosesNothing) {
  const Device gpu = device();
  expect_to_work(gpu);
  expect_lack_of_memory_to_be_told(gpu, free_bytes_on(gpu) / 10 * 6);
  expect_to_work(gpu);
}

}  // namespace
}  // namespace metalloid::test
