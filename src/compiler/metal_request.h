#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace metalloid::msl {

/// The host name of every entry that is written for Apple's compiler.
inline constexpr std::string_view metal_entry_name = "metalloid_entry";

/// Which text to make of a source for Apple's compiler.
struct MetalRequest {
  enum class Form : uint8_t {
    /// The user's own text, with any files that it includes put in.
    whole,
    /// Without the other kernels, which may be ones that Metal refuses.
    alone,
    /// The kernel with a table in one more buffer. That holds three ulongs each
    /// for the slice's first thread, its first group, the launch's threads and
    /// the launch's groups, and then the addresses of the indirect buffers.
    rewritten,
  };

  Form form = Form::whole;
  uint32_t table_slot = 0;

  /// The parameters whose GPU addresses are in the table, in order.
  std::vector<uint32_t> indirect_buffers;
};

}  // namespace metalloid::msl
