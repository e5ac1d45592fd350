#pragma once

#include <memory>
#include <vector>

#include "base/once_map.h"
#include "check/program.h"
#include "plan/planner.h"
#include "runtime/launch_prover.h"
#include "runtime/state.h"
#include "runtime/tuned_sizes.h"

namespace metalloid::detail {

/// A kernel on one device, with the variants compiled so far.
struct KernelState {
  /// Compiles the likeliest variant.
  KernelState(std::shared_ptr<DeviceState> owner,
              backend::KernelSource kernel_source);

  planner::Planner planner() const { return {facts, device->limits}; }

  /// See detail::may_write().
  bool may_write(size_t parameter) const {
    return source.entry.parameters[positions[parameter]].is_written;
  }

  /// Compiles another variant if this launch needs one. A launch that is
  /// certain to overrun an array is a LaunchError.
  const backend::Function& function_for(const backend::Launch& launch);

  /// The kernel as compiled for the launch's pixel formats and samplers.
  KernelState& specialised_for(const backend::Launch& launch);

  /// The kernel as the checker runs it, compiled when first asked for.
  const check::Program& checked_program();

  const std::shared_ptr<DeviceState> device;
  const backend::KernelSource source;
  TunedSizes& tuned_sizes = TunedSizes::of(*device, source);
  LaunchProver prover{source.entry, device->backend.info().target};
  planner::KernelFacts facts;
  std::vector<Parameter> parameters;

  /// For each of `parameters`, its position among the entry's.
  std::vector<size_t> positions;

  /// A parameter that holds addresses of other memory, or null.
  const msl::EntryParameter* address_table = nullptr;

  /// Some parameter is a texture or a sampler.
  bool takes_resources = false;

  /// The warnings that checks before a launch have printed.
  OnceMap<std::string, int> check_remarks;

 private:
  const backend::Function& own_function_for(const backend::Launch& launch);
  const backend::Function& function_of(const backend::Variant& variant);

  /// The parameters that need no guard in any launch.
  uint64_t safe_parameters_ = 0;
  OnceMap<std::vector<uint32_t>, std::unique_ptr<KernelState>> specialised_;
  OnceMap<backend::Variant, std::unique_ptr<backend::Function>> functions_;
  OnceMap<backend::Variant, check::Program> checked_programs_;
};

}  // namespace metalloid::detail
