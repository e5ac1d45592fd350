#include "runtime/rules/misfits.h"

#include <algorithm>

#include "base/format.h"
#include "compiler/resources.h"
#include "metalloid/error.h"

namespace metalloid::detail {

void Misfit::refuse() const {
  if (buffer.empty()) {
    throw LaunchError("[launch] " + text, value, limit);
  }
  throw limit != 0 ? ArgumentError("[launch] " + text, value, limit)
                   : ArgumentError("[launch] " + text);
}

Misfit argument_misfit(const KernelState& kernel, size_t index,
                       const std::string& rest) {
  const Parameter& parameter = kernel.parameters[index];
  return {parameter.name,
          formatted("Argument {} of '{}' ({}) {}", index, kernel.facts.name,
                    parameter.declaration, rest)};
}

std::vector<Misfit> find_misfits(const KernelState& kernel, const Plan& plan,
                                 std::span<const Argument> arguments) {
  std::vector<Misfit> misfits;
  if (auto misfit = grid_misfit(kernel.source.entry, plan)) {
    misfits.push_back(std::move(*misfit));
  }
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = kernel.parameters[index];
    // A strided view is bound as it is, which is how the drop-ins bind all.
    const auto* array = std::get_if<Array>(&arguments[index].value);
    if (array == nullptr || (parameter.dtype && parameter.components != 3) ||
        is_resource(kernel.source.entry.parameters[kernel.positions[index]])) {
      continue;
    }
    if (auto misfit = array_misfit(kernel, index, state_of(*array))) {
      misfits.push_back(std::move(*misfit));
    }
  }
  return misfits;
}

void refuse_misfits(const KernelState& kernel, const Plan& plan,
                    std::span<const Argument> arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (kernel.parameters[index].is_writable || !kernel.may_write(index)) {
      continue;
    }
    const Array* array = array_in(arguments[index]);
    if (array == nullptr || !array->is_writable()) {
      argument_misfit(
          kernel, index,
          formatted("is a {}, but the kernel casts its const away and may "
                    "write it. Give a writable array.",
                    array != nullptr ? "read-only array" : "host value"))
          .refuse();
    }
  }
  for (const Misfit& misfit : find_misfits(kernel, plan, arguments)) {
    misfit.refuse();
  }
}

void report_misfits(std::span<const Misfit> misfits,
                    const CheckOptions& options, CheckReport& report) {
  for (const Misfit& misfit : misfits) {
    Finding finding = {.kind = FindingKind::limit, .buffer = misfit.buffer};
    finding.message =
        formatted("{}: error: a launch would refuse it [{}]\n  {}",
                  report.kernel, finding.id(), misfit.text);
    const bool is_waived =
        std::ranges::any_of(options.waive, [&](const std::string& waiver) {
          return waiver == finding.id() || waiver == name_of(finding.kind);
        });
    std::vector<Finding>& list = is_waived ? report.waived : report.findings;
    // A record's misfit says more than that of its bytes, and comes later.
    std::erase_if(list, [&](const Finding& earlier) {
      return !misfit.buffer.empty() && earlier.id() == finding.id();
    });
    list.insert(list.begin(), std::move(finding));
  }
}

}  // namespace metalloid::detail
