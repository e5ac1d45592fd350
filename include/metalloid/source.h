#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "metalloid/compile_options.h"

namespace metalloid {

namespace detail {
struct SourceState;
struct Access;
}  // namespace detail

enum class Target : uint8_t { cpu, cuda, metal };

/// MSL that has been read and parsed. It needs no device.
class Source {
 public:
  static Source from_text(std::string_view text, CompileOptions options = {});
  static Source from_file(const std::string& path, CompileOptions options = {});

  /// Kernel names and `host_name`s, in source order.
  const std::vector<std::string>& names() const;

  /// One kernel as text: optimised LLVM IR for the CPU, PTX for CUDA (for sm_90
  /// where there is no GPU), and the MSL that Metal is given.
  std::string translate(std::string_view kernel, Target target) const;

  /// Compiles one kernel for a CUDA architecture, such as 90, with nvJitLink
  /// and no GPU, and returns the cubin.
  std::string compile_cubin(std::string_view kernel, int architecture) const;

 private:
  friend struct detail::Access;
  explicit Source(std::shared_ptr<const detail::SourceState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::SourceState> state_;
};

}  // namespace metalloid
