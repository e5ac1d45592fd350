#include "backend/cpu/machine.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <thread>

#include "backend/cpu/host/cpu_quota.h"
#include "base/environment.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

#ifdef __APPLE__
#include <sys/sysctl.h>
#else
#include <sched.h>
#endif

namespace metalloid::backend::cpu {
namespace {

constexpr uint64_t max_threads = 1024;

#if defined(__x86_64__)
constexpr uint64_t standard_mode = 0x1f80;

// The low six bits only record what has happened.
uint64_t arithmetic_mode() { return __builtin_ia32_stmxcsr() & ~0x3fU; }
void set_arithmetic_mode(uint64_t mode) {
  __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode));
}
#elif defined(__aarch64__)
constexpr uint64_t standard_mode = 0;

uint64_t arithmetic_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_arithmetic_mode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode));
}
#else
constexpr uint64_t standard_mode = 0;

uint64_t arithmetic_mode() { return standard_mode; }
void set_arithmetic_mode(uint64_t /*mode*/) {}
#endif

#ifdef __APPLE__

std::string processor_fields(std::initializer_list<std::string_view> /*keys*/) {
  std::array<char, 256> name = {};
  size_t size = name.size() - 1;
  sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0);
  return name.data();
}

uint64_t allowed_threads() { return std::thread::hardware_concurrency(); }

#else

/// Only the first processor's are read: each further one costs a system call.
std::string processor_fields(std::initializer_list<std::string_view> keys) {
  std::ifstream file("/proc/cpuinfo");
  std::string values;
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    const std::string key = line.substr(0, line.find_first_of("\t:"));
    if (colon != std::string::npos &&
        std::find(keys.begin(), keys.end(), key) != keys.end()) {
      values += (values.empty() ? "" : " ") + line.substr(colon + 2);
    }
  }
  return values;
}

uint64_t allowed_threads() {
  cpu_set_t set;
  const uint64_t cores = sched_getaffinity(0, sizeof(set), &set) == 0
                             ? static_cast<uint64_t>(CPU_COUNT(&set))
                             : std::thread::hardware_concurrency();
  return std::min(cores, cores_in_quota().value_or(cores));
}

#endif

}  // namespace

std::string processor_name() {
  const std::string name = processor_fields({"model name"});
  return name.empty() ? "CPU" : name;
}

std::string processor_identity() {
  return processor_fields({"vendor_id", "cpu family", "model", "flags",
                           "Features", "CPU implementer", "CPU part", "isa"});
}

uint64_t physical_memory_bytes() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) *
         static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

uint32_t usable_threads() {
  const auto text = environment_variable("METALLOID_THREADS");
  if (!text) {
    return static_cast<uint32_t>(
        std::clamp<uint64_t>(allowed_threads(), 1, max_threads));
  }
  const uint64_t count = parse_unsigned(*text).value_or(0);
  if (count == 0 || count > max_threads) {
    throw DeviceError(formatted(
        "[open] METALLOID_THREADS is '{}'. Set it to a number from 1 to {}, or "
        "unset it to use every core.",
        *text, with_commas(max_threads)));
  }
  return static_cast<uint32_t>(count);
}

StandardArithmetic::StandardArithmetic() : saved_(arithmetic_mode()) {
  if (saved_ != standard_mode) {
    set_arithmetic_mode(standard_mode);
  }
}

StandardArithmetic::~StandardArithmetic() {
  if (saved_ != standard_mode) {
    set_arithmetic_mode(saved_);
  }
}

}  // namespace metalloid::backend::cpu
