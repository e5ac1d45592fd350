#pragma once

#include "backend/backend.h"
#include "backend/cuda/assembly.h"
#include "backend/cuda/context.h"

namespace metalloid::backend::cuda {

/// Has the compiler program write PTX, and has that assembled into a cubin.
class CubinCompiler final : public Compiler {
 public:
  /// With nvJitLink, which is loaded when it is first needed. 90 for sm_90.
  explicit CubinCompiler(int architecture) : architecture_(architecture) {}

  /// With the driver, for the context's GPU.
  CubinCompiler(const Context& context, int architecture, int driver_version)
      : context_(&context),
        architecture_(architecture),
        driver_version_(driver_version) {}

  std::string identity() const override;
  Variant likeliest_variant(const msl::Entry& entry) const override;
  Binary compile(const KernelSource& source,
                 const Variant& variant) const override;

 private:
  const Context* context_ = nullptr;
  int architecture_;
  int driver_version_ = 0;
};

/// A binary has the compiler's notes too.
std::string cubin_in(const Binary& binary);

}  // namespace metalloid::backend::cuda
