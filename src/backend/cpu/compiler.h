#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cpu/translation.h"

namespace metalloid::backend::cpu {

/// The path of METALLOID_CXX, else of c++, g++ or clang++, else a DeviceError.
std::string find_compiler();

/// The system's C++ compiler, which is looked for at each use.
class SystemCompiler final : public Compiler {
 public:
  std::string identity() const override;
  Variant likeliest_variant(const msl::Entry& entry) const override;
  Binary compile(const KernelSource& source,
                 const Variant& variant) const override;

  bool is_plain() const { return is_plain_; }

 private:
  bool is_plain_ = is_pass_off();
};

inline constexpr uint64_t max_thread_stack_bytes = uint64_t{512} << 10;

/// Compiles a translation of the kernel. The extra flags override the usual.
Binary compile_text(const KernelSource& source, const std::string& text,
                    const std::vector<std::string>& extra_flags,
                    uint64_t max_stack_bytes = max_thread_stack_bytes);

struct BinaryParts {
  /// The sum of its functions' frames.
  uint64_t stack_bytes = 0;
  std::string_view shared_library;
};

BinaryParts parts_of(const Binary& binary);

}  // namespace metalloid::backend::cpu
