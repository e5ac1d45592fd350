#include "runtime/build.h"

#include <chrono>

#include "base/log.h"

namespace metalloid::detail {

backend::Binary build_binary(const backend::Compiler& compiler,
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

std::unique_ptr<backend::Function> build_function(
    backend::Backend& backend, const backend::KernelSource& source,
    const backend::Variant& variant) {
  return backend.load(build_binary(backend.compiler(), source, variant),
                      source.entry, variant);
}

}  // namespace metalloid::detail
