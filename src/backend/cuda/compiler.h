#pragma once

#include "backend/backend.h"
#include "backend/cuda/nvrtc.h"

namespace metalloid::backend::cuda {

/// Makes cubins with NVRTC, which is loaded when it is first needed.
class CubinCompiler final : public Compiler {
 public:
  /// 90 for sm_90.
  explicit CubinCompiler(int architecture,
                         int driver_major = Nvrtc::newest_major)
      : architecture_(architecture), driver_major_(driver_major) {}

  std::string identity() const override;
  Variant likeliest_variant(const msl::Entry& entry) const override;
  Binary compile(const KernelSource& source,
                 const Variant& variant) const override;

 private:
  int architecture_;
  int driver_major_;
};

}  // namespace metalloid::backend::cuda
