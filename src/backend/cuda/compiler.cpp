#include "backend/cuda/compiler.h"

#include <array>
#include <bit>

#include "backend/cuda/assembly.h"
#include "backend/cuda/jit_link.h"
#include "backend/cuda/variants.h"
#include "base/files.h"
#include "base/format.h"
#include "base/numerals.h"
#include "compiler/cuda_code.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

constexpr size_t max_log_bytes = 2000;

/// Takes the next "0x..." from the front of the text.
std::optional<uint64_t> take_hexadecimal(std::string_view& text) {
  const size_t start = text.find("0x");
  if (start == std::string_view::npos) {
    return std::nullopt;
  }
  text.remove_prefix(start + 2);
  return parse_unsigned(
      text.substr(0, text.find_first_not_of("0123456789abcdef")), 16);
}

/// The assembler says "uses too much shared data (0xc004 bytes, 0xc000 max)".
void check_static_memory(const std::string& kernel, std::string_view log) {
  log.remove_prefix(std::min(log.find("too much shared data"), log.size()));
  const auto bytes = take_hexadecimal(log);
  const auto limit = take_hexadecimal(log);
  if (bytes && limit) {
    throw LaunchError(
        formatted("[compile] '{}' declares {} of threadgroup memory, but CUDA "
                  "allows {} in a kernel's own variables. Use smaller tiles, "
                  "or a [[threadgroup(n)]] parameter, which can be larger.",
                  kernel, count_of(*bytes, "byte"), with_commas(*limit)),
        *bytes, *limit);
  }
}

Assembly assemble_with_driver(const Context& context, const std::string& ptx) {
  const Driver& driver = context.driver();
  const Context::SetupScope scope(context);
  std::array<char, max_log_bytes + 1> log = {};
  const std::array options = {LinkOption::error_log,
                              LinkOption::error_log_bytes,
                              LinkOption::keeps_lines};
  std::array<void*, 3> values = {
      log.data(), std::bit_cast<void*>(max_log_bytes),
      std::bit_cast<void*>(uintptr_t{has_lines(ptx) ? 1U : 0U})};
  Handle handle = nullptr;
  driver.check(driver.create_link(options.size(), options.data(), values.data(),
                                  &handle),
               "compile");
  const std::unique_ptr<void, Status (*)(Handle)> link(handle,
                                                       driver.destroy_link);
  void* cubin = nullptr;
  size_t size_bytes = 0;
  Status result =
      driver.add_to_link(handle, ptx_input, ptx.c_str(), ptx.size() + 1,
                         "kernel", 0, nullptr, nullptr);
  if (result == status::success) {
    result = driver.complete_link(handle, &cubin, &size_bytes);
  }
  // With no message, the fault is the device's and not the text's.
  if (result != status::success && log[0] != '\0') {
    return {.log = log.data()};
  }
  driver.check(result, "compile");
  return {.cubin = {static_cast<const char*>(cubin), size_bytes}};
}

}  // namespace

std::string cubin_in(const Binary& binary) {
  return msl::wire::decode<msl::CudaCode>(binary).code;
}

std::string CubinCompiler::identity() const {
  return formatted("cuda sm_{} {} {}", architecture_, driver_version_,
                   context_ != nullptr
                       ? context_->driver().identity
                       : file_identity(JitLink::path_for(architecture_)));
}

Variant CubinCompiler::likeliest_variant(const msl::Entry& entry) const {
  return cuda::likeliest_variant(entry);
}

Binary CubinCompiler::compile(const KernelSource& source,
                              const Variant& variant) const {
  const auto [ptx, notes] = msl::wire::decode<msl::CudaCode>(
      source.generate({.machine = msl::Job::Machine::cuda,
                       .variant = variant,
                       .architecture = architecture_,
                       .driver_version = driver_version_}));
  Assembly assembly =
      context_ != nullptr
          ? assemble_with_driver(*context_, ptx)
          : JitLink::get(architecture_).assemble(ptx, architecture_);
  if (!assembly.cubin.empty()) {
    return msl::wire::encode(msl::CudaCode{std::move(assembly.cubin), notes});
  }
  check_static_memory(source.entry.name, assembly.log);
  throw CompileError(formatted(
      "[compile] NVIDIA's assembler refuses kernel '{}' for sm_{}. `metalloid "
      "translate --target cuda` shows its input.\n{}",
      source.entry.name, architecture_, assembly.log.substr(0, max_log_bytes)));
}

}  // namespace metalloid::backend::cuda
