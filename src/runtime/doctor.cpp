#include "metalloid/doctor.h"

#include <chrono>
#include <numeric>

#include "backend/cuda/backend.h"
#include "base/format.h"
#include "base/numerals.h"
#include "base/shared_library.h"
#include "compiler/installation.h"
#include "runtime/kernel_state.h"
#include "runtime/metal_self_test.h"

namespace metalloid {
namespace {

using Findings = decltype(Diagnosis::findings);
using Status = Diagnosis::Status;

constexpr uint32_t test_group = 64;
constexpr uint32_t test_threads = 16 * test_group;

constexpr std::string_view test_source = R"(
#include <metal_stdlib>
using namespace metal;

kernel void self_test(device uint* out, device const uint* in,
                      uint i [[thread_position_in_grid]],
                      uint local [[thread_position_in_threadgroup]]) {
  threadgroup uint tile[64];
  tile[local] = in[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[i] = tile[63 - local] + simd_sum(1u);
})";

std::string describe_limit(uint64_t limit) {
  return limit == Limits::none ? "no limit" : with_commas(limit);
}

void add_hardware(const Device& device, Findings& findings) {
  const DeviceInfo& info = device.info();
  const Limits& limits = device.limits();
  const Size3& groups = limits.max_groups_per_axis;
  findings.emplace_back(
      "hardware",
      formatted(
          "{}, {}, {} MiB", info.description,
          count_of(info.compute_units,
                   info.target == Target::cpu ? "thread" : "multiprocessor"),
          with_commas(info.memory_bytes >> 20)));
  findings.emplace_back(
      "group",
      formatted("up to {} and {} of threadgroup memory",
                count_of(limits.max_group_size, "thread"),
                count_of(limits.max_threadgroup_memory_bytes, "byte")));
  findings.emplace_back(
      "dispatch",
      formatted("groups on x: {}; y: {}; z: {}", describe_limit(groups.x),
                describe_limit(groups.y), describe_limit(groups.z)));
}

void add_compiler(Findings& findings) {
  findings.emplace_back("compiler",
                        formatted("Metalloid's own, on Clang 22, at {}",
                                  msl::installation().program));
}

std::string describe_cuda_version(int version) {
  return formatted("{}.{}", version / 1000, version % 1000 / 10);
}

void add_cuda_tools(Findings& findings) {
  const auto& driver = backend::cuda::Driver::system();
  int version = 0;
  driver.check(driver.version(&version), "open");
  findings.emplace_back(
      "driver", formatted("for CUDA {} at {}", describe_cuda_version(version),
                          SharedLibrary("libcuda.so.1").path_of("cuInit")));
}

/// A cached binary would hide a broken compiler.
Kernel fresh_test_kernel(const Device& device) {
  using detail::Access;
  backend::KernelSource source =
      Access::state(Source::from_text(test_source))->kernel("self_test");
  source.may_be_cached = false;
  return Access::handle<Kernel>(std::make_shared<detail::KernelState>(
      Access::state(device), std::move(source)));
}

void run_self_test(const Device& device, Findings& findings) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<uint32_t> input(test_threads);
  std::iota(input.begin(), input.end(), 0);
  const Kernel kernel = fresh_test_kernel(device);
  const Array out = device.zeros({test_threads}, DType::uint32);
  kernel.launch(kernel.plan(Threads(test_threads), GroupSize(test_group)),
                {out, device.array(input)});
  const std::vector<uint32_t> output = out.to_vector<uint32_t>();
  for (uint32_t i = 0; i < test_threads; ++i) {
    const uint32_t expected = (i ^ (test_group - 1)) + 32;
    if (output[i] != expected) {
      throw DeviceError(formatted(
          "[doctor] The self-test gave {} for element {}, not {}. Please "
          "report this.",
          output[i], i, expected));
    }
  }
  const std::chrono::duration<double, std::milli> time =
      std::chrono::steady_clock::now() - start;
  findings.emplace_back(
      "self-test",
      formatted("compiled, loaded and ran right in {:.0f} ms", time.count()));
}

Diagnosis examine(const std::string& name, Status if_it_does_not_open) {
  Diagnosis diagnosis = {name, if_it_does_not_open};
  try {
    const Device device = Device::open(name);
    diagnosis.status = Status::fails;
    add_hardware(device, diagnosis.findings);
    add_compiler(diagnosis.findings);
    if (device.info().target == Target::cuda) {
      add_cuda_tools(diagnosis.findings);
    }
    run_self_test(device, diagnosis.findings);
    if (device.info().target == Target::metal) {
      detail::run_full_metal_test(device);
      diagnosis.findings.emplace_back(
          "limits test",
          "a sliced launch ran right, and an oversized group was refused");
    }
    diagnosis.status = Status::works;
  } catch (const Error& error) {
    diagnosis.problem = error.what();
  }
  return diagnosis;
}

void examine_cuda(std::vector<Diagnosis>& diagnoses) {
  Diagnosis absent = {.name = "cuda",
                      .problem =
                          "[open] CUDA sees no GPU. Check nvidia-smi "
                          "and CUDA_VISIBLE_DEVICES."};
  try {
    const auto gpus = backend::cuda::describe(backend::cuda::Driver::system());
    for (const DeviceInfo& gpu : gpus) {
      diagnoses.push_back(examine(gpu.name, Status::fails));
    }
    if (!gpus.empty()) {
      return;
    }
  } catch (const Error& error) {
    absent.problem = error.what();
  }
  diagnoses.push_back(std::move(absent));
}

}  // namespace

std::string_view name_of(Status status) {
  switch (status) {
    case Status::works:
      return "works";
    case Status::unavailable:
      return "unavailable";
    case Status::fails:
      break;
  }
  return "fails";
}

std::vector<Diagnosis> diagnose() {
  std::vector<Diagnosis> diagnoses = {examine("cpu", Status::fails)};
  examine_cuda(diagnoses);
  diagnoses.push_back(examine("metal", Status::unavailable));
  diagnoses.back().findings.emplace_back(
      "tested on",
      "a test double only: this back end was released without having run on "
      "Apple hardware");
  return diagnoses;
}

}  // namespace metalloid
