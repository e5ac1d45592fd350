#pragma once

#include "backend/backend.h"

namespace metalloid::check {

/// Compiles a kernel for the CPU with a hook at each access, for Program.
class Compiler final : public backend::Compiler {
 public:
  std::string identity() const override;
  backend::Variant likeliest_variant(const msl::Entry& entry) const override;
  backend::Binary compile(const backend::KernelSource& source,
                          const backend::Variant& variant) const override;
};

}  // namespace metalloid::check
