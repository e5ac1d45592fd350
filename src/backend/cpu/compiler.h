#pragma once

#include <cstdint>
#include <string_view>

#include "backend/backend.h"

namespace metalloid::backend::cpu {

/// The system's C++ compiler: METALLOID_CXX, else c++, g++ or clang++. It is
/// looked for at each use, and a DeviceError if it is missing.
class SystemCompiler final : public Compiler {
 public:
  std::string identity() const override;
  Variant likeliest_variant(const msl::Entry& entry) const override;
  Binary compile(const KernelSource& source,
                 const Variant& variant) const override;
};

struct BinaryParts {
  /// The sum of its functions' frames.
  uint64_t stack_bytes = 0;
  std::string_view shared_library;
};

BinaryParts parts_of(const Binary& binary);

}  // namespace metalloid::backend::cpu
