#pragma once

#include <atomic>
#include <cstdint>

#include "backend/backend.h"
#include "compiler/cuda_code.h"

namespace metalloid::backend::cuda {

/// From METALLOID_CUDA_PASSES. With `always`, small launches get the variants
/// that only large ones are worth.
enum class SpeedPasses : uint8_t { off, on, always };

SpeedPasses speed_passes();

/// Decides whether a launch may run one variant's code, and whether it should.
class Reviser {
 public:
  Reviser(msl::CodeNotes notes, const msl::Entry& entry, uint64_t compute_units)
      : notes_(std::move(notes)),
        has_matrices_(entry.traits.simdgroup_matrices),
        compute_units_(compute_units) {}

  /// See Function::revise().
  bool revise(const Launch& launch, Variant& variant) const;

 private:
  bool withdraw_permissions(const Launch& launch, Variant& variant) const;
  bool ask_for_fusion(const Launch& launch, Variant& variant) const;
  uint8_t most_fused_for(const Plan& plan) const;

  msl::CodeNotes notes_;
  bool has_matrices_;
  uint64_t compute_units_;

  /// The permissions that any launch has broken. All that break one share a
  /// variant without those, or each mixture would be compiled.
  mutable std::atomic<uint64_t> misaligned_ = 0;
  mutable std::atomic<uint64_t> indivisible_ = 0;
};

}  // namespace metalloid::backend::cuda
