#include "metalloid/detail/export.h"

#include <algorithm>

#include "backend/build_identity.h"
#include "backend/cuda/compiler.h"
#include "backend/cuda/export.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/numerals.h"
#include "runtime/build.h"
#include "runtime/kernel_state.h"
#include "runtime/rules/misfits.h"

namespace metalloid::detail {
namespace {

namespace cuda = backend::cuda;

void check_can_export(const Kernel& kernel, const Plan& plan,
                      const ExportOptions& options) {
  const auto refuse = [&](std::string_view rest) {
    throw ArgumentError(formatted("[export] '{}' {}", kernel.name(), rest));
  };
  const auto& declared = Access::state(kernel)->source.entry.parameters;
  const auto count = std::count_if(declared.begin(), declared.end(),
                                   [](auto& each) { return !each.built_in; });
  if (static_cast<size_t>(count) != kernel.parameters().size()) {
    refuse(
        "has a threadgroup parameter, or one that is switched off. Launch it "
        "here instead.");
  }
  if (plan.total_threads == 0) {
    refuse("has an empty grid, which CUDA cannot launch. Skip the launch.");
  }
  if (!options.architecture && kernel.device().info().target != Target::cuda) {
    refuse("is not on a CUDA device. Give an architecture.");
  }
}

}  // namespace

ExportedLaunch export_launch(const Kernel& kernel, const Plan& plan,
                             const ExportOptions& options) {
  KernelState& state = *Access::state(kernel);
  state.planner().check(plan);
  refuse_misfits(state, plan, {});
  check_can_export(kernel, plan, options);
  cuda::Dispatch dispatch = cuda::one_dispatch(state.source.entry, plan);
  backend::Variant& variant = dispatch.variant;
  variant.is_distinct = !options.may_alias;
  variant.is_unchecked = state.source.is_unchecked ||
                         options.sizes_bytes.empty() ||
                         kernel.device().info().target != Target::cuda;
  std::vector<int32_t> scalars(dispatch.scalars.begin(),
                               dispatch.scalars.end());
  if (!variant.is_unchecked) {
    std::vector<backend::Binding> bindings(
        state.source.entry.parameters.size());
    for (size_t index = 0; index < state.positions.size(); ++index) {
      bindings[state.positions[index]].bounds_bytes =
          options.sizes_bytes.at(index);
    }
    variant.proved_parameters = state.prover.prove({plan, bindings});
    cuda::append_guards(*state.device->default_queue, state.source.entry,
                        source_key(state.source), bindings, scalars);
  }
  const std::string hash = Hasher()
                               .add(backend::build_identity())
                               .add(source_key(state.source))
                               .add(to_string(variant))
                               .hex();
  variant.export_tag = parse_unsigned(hash.substr(0, 16), 16).value_or(0) | 1;

  const cuda::CubinCompiler named(options.architecture.value_or(0));
  const backend::Compiler& compiler =
      options.architecture ? named : state.device->backend.compiler();
  return {
      .symbol = msl::cuda_symbol(state.source.entry.name, variant.export_tag),
      .cubin = cuda::cubin_in(build_binary(compiler, state.source, variant)),
      .scalars = std::move(scalars),
      .threads = {dispatch.blocks.x * dispatch.block_size.x,
                  dispatch.blocks.y * dispatch.block_size.y,
                  dispatch.blocks.z * dispatch.block_size.z},
      .block_size = dispatch.block_size};
}

}  // namespace metalloid::detail
