#pragma once

#include <array>
#include <vector>

#include "compiler/cuda/fusion/dependence.h"

namespace metalloid::compiler::cuda {

/// Rough estimates of what fused code would take.
class FusionCost {
 public:
  FusionCost(llvm::Function& function, const Dependence& dependence);

  /// For each member, in no particular unit.
  double time(const Tiling& tiling) const;

  /// Fewer blocks hide less latency, which only sharing loads makes up for.
  bool spares_many_loads(const Tiling& tiling) const;
  uint64_t registers(const Tiling& tiling) const;

 private:
  /// Of one copy of what differs along each set of axes.
  using ByAxes = std::array<double, 4>;

  static double total(const ByAxes& parts, const Tiling& tiling);

  ByAxes time_{};
  ByAxes load_time_{};
  std::vector<ByAxes> loop_registers_;
};

}  // namespace metalloid::compiler::cuda
