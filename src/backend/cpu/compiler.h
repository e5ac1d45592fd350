#pragma once

#include <string>

#include "backend/backend.h"

namespace metalloid::backend::cpu {

/// Compiles for the processor that this runs on.
class NativeCompiler final : public Compiler {
 public:
  std::string identity() const override;
  Variant likeliest_variant(const msl::Entry& entry) const override;
  Binary compile(const KernelSource& source,
                 const Variant& variant) const override;
};

/// Whether METALLOID_CPU_PASS asks for fibers and plain loops.
bool forbids_vectors();

Variant variant_for(const msl::Entry& entry, const Launch& launch);

/// The optimised IR of the likeliest variant.
std::string translate(const KernelSource& source);

}  // namespace metalloid::backend::cpu
