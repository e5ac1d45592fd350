#include "runtime/build.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

#include "backend/build_identity.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/never_destroyed.h"
#include "base/once_map.h"
#include "cache/binary_store.h"
#include "cache/location.h"
#include "metalloid/error.h"

namespace metalloid::detail {
namespace {

// Thousands of kernels. Past it, further binaries are not kept.
constexpr uint64_t max_kept_bytes = uint64_t{64} << 20;

/// Throws an Error for a binary that is of no use.
using Trial = std::function<void(const backend::Binary&)>;

struct Build {
  const backend::Compiler& compiler;
  const backend::KernelSource& source;
  const backend::Variant& variant;
  Trial trial;
  std::string key = Hasher()
                        .add(backend::build_identity())
                        .add(compiler.identity())
                        .add(source_key(source))
                        .add(to_string(variant))
                        .hex();
};

backend::Binary compile(const Build& build) {
  const auto start = std::chrono::steady_clock::now();
  backend::Binary binary = build.compiler.compile(build.source, build.variant);
  const std::chrono::duration<double, std::milli> time =
      std::chrono::steady_clock::now() - start;
  log_line("compiled '{}' ({}) in {:.0f} ms", build.source.entry.name,
           to_string(build.variant), time.count());
  build.trial(binary);
  return binary;
}

backend::Binary from_disk_or_compiler(const Build& build) {
  const std::optional<std::string> path = cache::active_folder_path();
  if (!path) {
    return compile(build);
  }
  const cache::BinaryStore store(*path);
  std::optional<std::string> rejection;
  if (std::optional<backend::Binary> stored = store.find(build.key)) {
    try {
      build.trial(*stored);
      log_line("loaded '{}' ({}) from the cache", build.source.entry.name,
               to_string(build.variant));
      return std::move(*stored);
    } catch (const Error& error) {
      rejection = error.what();
    }
  }
  // A lost or full device rejects this one too, and then the entry stays.
  backend::Binary binary = compile(build);
  if (rejection) {
    store.drop(build.key, formatted("it was rejected: {}", *rejection));
  }
  store.put(build.key, binary);
  return binary;
}

/// Binaries that have passed one kind of trial, which is not repeated.
class KeptBinaries {
 public:
  backend::Binary get(const Build& build) {
    if (!build.source.may_be_cached) {
      return compile(build);
    }
    if (size_bytes_ > max_kept_bytes && kept_.find(build.key) == nullptr) {
      return from_disk_or_compiler(build);
    }
    return kept_.get(build.key, [&] {
      backend::Binary binary = from_disk_or_compiler(build);
      size_bytes_ += binary.size();
      return binary;
    });
  }

 private:
  OnceMap<std::string, backend::Binary> kept_;
  std::atomic<uint64_t> size_bytes_ = 0;
};

constinit NeverDestroyed<KeptBinaries> kept_untried;
constinit NeverDestroyed<KeptBinaries> kept_loadable;

}  // namespace

std::string source_key(const backend::KernelSource& source) {
  return Hasher().add(source.module->fingerprint()).add(code_key(source)).hex();
}

std::string code_key(const backend::KernelSource& source) {
  return Hasher()
      .add(source.module->code_fingerprint())
      .add(msl::kernel_key(source.entry.name, source.constants))
      .add(static_cast<uint64_t>(source.math))
      .hex();
}

backend::Binary build_binary(const backend::Compiler& compiler,
                             const backend::KernelSource& source,
                             const backend::Variant& variant) {
  return kept_untried->get({compiler, source, variant, [](const auto&) {}});
}

std::unique_ptr<backend::Function> build_function(
    backend::Backend& backend, const backend::KernelSource& source,
    const backend::Variant& variant) {
  std::unique_ptr<backend::Function> function =
      backend.load_source(source, variant);
  if (function) {
    return function;
  }
  const auto load = [&](const backend::Binary& binary) {
    function = backend.load(binary, source.entry, variant);
  };
  const backend::Binary binary =
      kept_loadable->get({backend.compiler(), source, variant, load});
  if (!function) {
    load(binary);
  }
  return function;
}

}  // namespace metalloid::detail
