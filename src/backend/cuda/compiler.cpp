#include "backend/cuda/compiler.h"

#include "backend/cuda/fusion.h"
#include "backend/cuda/translation.h"
#include "backend/cuda/variants.h"
#include "backend/diagnostics.h"
#include "backend/entry_text.h"
#include "base/files.h"
#include "base/format.h"
#include "base/log.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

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

/// The kernel assembled again with its products joined, or else as it is.
Binary with_fused_products(const Nvrtc& nvrtc, Nvrtc::Result plain,
                           const std::vector<std::string>& options) {
  std::vector<PtxStatement> statements = read_ptx(plain.ptx);
  if (fuse_products(statements)) {
    Nvrtc::Result fused = nvrtc.compile(ptx_as_cuda(statements), options);
    if (!fused.cubin.empty()) {
      return std::move(fused.cubin);
    }
    log_line("matrix products stay apart, since NVRTC said: {}", fused.log);
  }
  return std::move(plain.cubin);
}

}  // namespace

std::string CubinCompiler::identity() const {
  return formatted("cuda sm_{} {}", architecture_,
                   file_identity(Nvrtc::path_for(driver_major_)));
}

Variant CubinCompiler::likeliest_variant(const msl::Entry& entry) const {
  return cuda::likeliest_variant(entry);
}

Binary CubinCompiler::compile(const KernelSource& source,
                              const Variant& variant) const {
  std::vector<std::string> options = {formatted("-arch=sm_{}", architecture_),
                                      "-std=c++20", "-default-device", "-w"};
  if (source.entry.traits.forbids_contraction) {
    options.emplace_back("-fmad=false");
  }
  // Not -use_fast_math, which would flush denormals.
  if (may_approximate(source)) {
    options.insert(options.end(), {"-prec-div=false", "-prec-sqrt=false"});
  }
  const std::string text = translate(source, variant);
  const Nvrtc& nvrtc = Nvrtc::get(driver_major_);
  // NVRTC's own cache, from 12.9 on, is not validated as ours is.
  if (nvrtc.version() >= 12090) {
    options.emplace_back("--no-cache");
  }
  Nvrtc::Result result = nvrtc.compile(text, options);
  if (!result.cubin.empty()) {
    return source.entry.traits.simdgroup_matrices
               ? with_fused_products(nvrtc, std::move(result), options)
               : std::move(result.cubin);
  }
  if (result.rejects_options) {
    throw DeviceError(formatted(
        "[compile] NVRTC {}.{} cannot compile for sm_{}. Install a version "
        "that knows this architecture.\n{}",
        nvrtc.version() / 1000, nvrtc.version() % 1000 / 10, architecture_,
        result.log));
  }
  const std::string& name = source.entry.name;
  if (result.was_stopped) {
    throw DeviceError(
        formatted("[compile] For kernel '{}', NVRTC was stopped after {} "
                  "minutes. Unroll less, or split the kernel.",
                  name, Nvrtc::default_time_limit.count()));
  }
  check_static_memory(name, result.log);
  throw CompileError(
      explain_compile_errors(name, result.log)
          .value_or(formatted("[compile] NVRTC cannot compile kernel '{}'.\n{}",
                              name, result.log.substr(0, 2000))));
}

}  // namespace metalloid::backend::cuda
