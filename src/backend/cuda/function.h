#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "backend/cuda/context.h"
#include "backend/cuda/reviser.h"

namespace metalloid::backend::cuda {

/// A cubin that the driver has loaded. It is never unloaded, since work in
/// flight and captured graphs may need it after the last Kernel has gone.
struct LoadedKernel {
  LoadedKernel(const Context& context, const msl::CudaCode& cubin,
               const msl::Entry& entry);

  /// A fault names it, so it is never freed.
  const msl::Entry& entry;
  std::string name;
  Handle function = nullptr;
  FunctionInfo info;
};

class CudaFunction final : public Function {
 public:
  CudaFunction(const Context& context, const LoadedKernel& kernel,
               const msl::Entry& entry, const Variant& variant,
               msl::CodeNotes notes, uint64_t compute_units);

  const FunctionInfo& info() const override { return kernel_.info; }
  bool revise(const Launch& launch, Variant& variant) const override {
    return reviser_.revise(launch, variant);
  }
  void launch(const Launch& launch, Queue& queue) const override;

  const std::string& name() const { return kernel_.name; }

  /// Whether a host value is too large to go among the parameters.
  bool needs_upload(const Launch& launch) const;

  /// Gives each slice of a launch that needs no upload. What the slice points
  /// to lasts until `take` returns.
  void describe(const Launch& launch,
                const std::function<void(const KernelLaunch&)>& take) const;

 private:
  enum class Passing : uint8_t { address, value, offset };

  /// One parameter of the entry point, after the geometry.
  struct Slot {
    size_t parameter;
    Passing passing;
  };

  template <class Upload, class Take>
  void for_each_slice(const Launch& launch, Upload upload, Take take) const;

  const Context& context_;
  const LoadedKernel& kernel_;
  uint64_t added_memory_bytes_;
  Reviser reviser_;
  std::vector<Slot> slots_;
  bool has_flat_blocks_;
};

}  // namespace metalloid::backend::cuda
