#include "runtime/build.h"

#include <atomic>
#include <chrono>
#include <variant>

#include "base/hash.h"
#include "base/log.h"
#include "base/once_map.h"

namespace metalloid::detail {
namespace {

// Thousands of kernels. Past it, further binaries are not kept.
constexpr uint64_t max_kept_bytes = uint64_t{64} << 20;

std::string binary_key(const backend::Compiler& compiler,
                       const backend::KernelSource& source,
                       const backend::Variant& variant) {
  return Hasher()
      .add(compiler.identity())
      .add(source.module->fingerprint())
      .add(kernel_key(source.entry.name, source.constants))
      .add(static_cast<uint64_t>(source.math))
      .add(to_string(variant))
      .hex();
}

backend::Binary compile(const backend::Compiler& compiler,
                        const backend::KernelSource& source,
                        const backend::Variant& variant) {
  const auto start = std::chrono::steady_clock::now();
  backend::Binary binary = compiler.compile(source, variant);
  const std::chrono::duration<double, std::milli> time =
      std::chrono::steady_clock::now() - start;
  log_line("compiled '{}' ({}) in {:.0f} ms", source.entry.name,
           to_string(variant), time.count());
  return binary;
}

}  // namespace

std::string kernel_key(std::string_view name, const Constants& constants) {
  std::string key = formatted("{}:{}", name.size(), name);
  for (const auto& [constant, numbers] : constants) {
    key += formatted(";{}:{}", constant.size(), constant);
    for (const Number& number : numbers) {
      std::visit(
          [&](auto value) {
            key += formatted(",{}:{}", number.value.index(), value);
          },
          number.value);
    }
  }
  return key;
}

backend::Binary build_binary(const backend::Compiler& compiler,
                             const backend::KernelSource& source,
                             const backend::Variant& variant) {
  // Never destroyed: another thread may still be compiling at exit.
  static auto& kept = *new OnceMap<std::string, backend::Binary>;
  static std::atomic<uint64_t> kept_bytes = 0;
  const std::string key = binary_key(compiler, source, variant);
  if (kept_bytes > max_kept_bytes && kept.find(key) == nullptr) {
    return compile(compiler, source, variant);
  }
  return kept.get(key, [&] {
    backend::Binary binary = compile(compiler, source, variant);
    kept_bytes += binary.size();
    return binary;
  });
}

std::unique_ptr<backend::Function> build_function(
    backend::Backend& backend, const backend::KernelSource& source,
    const backend::Variant& variant) {
  return backend.load(build_binary(backend.compiler(), source, variant),
                      source.entry, variant);
}

}  // namespace metalloid::detail
