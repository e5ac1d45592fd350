#include "runtime/kernel_check.h"

#include <algorithm>
#include <cstdio>

#include "base/format.h"
#include "base/numerals.h"
#include "check/check.h"
#include "check/process/mapping.h"
#include "check/report/findings.h"
#include "check/report/names.h"
#include "check/waivers/waivers.h"
#include "metalloid/check_summary.h"
#include "metalloid/detail/check_scope.h"
#include "runtime/argument_checks.h"
#include "runtime/bound_arguments.h"
#include "runtime/check/check_journal.h"
#include "runtime/rules/misfits.h"

namespace metalloid {
namespace {

using detail::KernelState;

void check_options(const KernelState& kernel, const CheckOptions& options) {
  check::check_waivers(options.waive);
  if (!(options.timeout_seconds > 0)) {
    throw ArgumentError(
        formatted("[check] The timeout is {} s. Give more than 0.",
                  options.timeout_seconds));
  }
  std::string writable;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.is_writable) {
      writable +=
          formatted("{}'{}'", writable.empty() ? "" : ", ", parameter.name);
    }
  }
  for (const std::string& name : options.outputs) {
    const auto found =
        std::ranges::find(kernel.parameters, name, &Parameter::name);
    if (found == kernel.parameters.end() || !found->is_writable) {
      throw ArgumentError(formatted(
          "[check] The output '{}' is not a writable parameter of '{}'. Name "
          "one of those: {}.",
          name, kernel.facts.name,
          writable.empty() ? "it has none" : writable));
    }
  }
}

check::Buffer buffer_at(const KernelState& kernel, size_t position,
                        const backend::Binding& binding) {
  const msl::EntryParameter& declared =
      kernel.source.entry.parameters[position];
  const msl::ParameterType& type = declared.type;
  return {.name = declared.name,
          .position = position,
          .start = static_cast<std::byte*>(binding.address),
          .size_bytes = binding.size_bytes,
          .element_size_bytes = std::max<uint64_t>(type.size_bytes, 1),
          .is_threadgroup = is_host_sized_memory(declared),
          .is_writable = !type.is_const && !binding.is_host_value};
}

/// A view may reach back from its first element.
void take_extent(check::Buffer& buffer, const detail::ArrayState& array) {
  if (buffer.is_output && array.reach.size_bytes() != array.size_bytes) {
    throw ArgumentError(formatted(
        "[check] The output '{}' is a view with gaps or repeats, so it cannot "
        "be written whole. Leave it out of the outputs.",
        buffer.name));
  }
  if (array.size != 0) {
    buffer.pointer_offset_bytes =
        reinterpret_cast<uintptr_t>(array.data) - array.reach.begin;
    buffer.start -= buffer.pointer_offset_bytes;
  }
}

/// Points a GPU's buffers at copies on the host, which overlap as they do.
std::vector<check::Mapping> copy_to_host(std::vector<check::Buffer*> buffers,
                                         backend::Queue& queue) {
  std::vector<check::Mapping> copies;
  std::ranges::sort(buffers, {}, &check::Buffer::start);
  for (auto first = buffers.begin(); first != buffers.end();) {
    std::byte* const start = (*first)->start;
    std::byte* end = start + (*first)->size_bytes;
    auto last = first + 1;
    for (; last != buffers.end() && (*last)->start < end; ++last) {
      end = std::max(end, (*last)->start + (*last)->size_bytes);
    }
    const auto size = static_cast<uint64_t>(end - start);
    const uint64_t skew = reinterpret_cast<uintptr_t>(start) % 256;
    std::byte* const copy = copies.emplace_back(skew + size).get() + skew;
    queue.read(copy, start, size);
    for (; first != last; ++first) {
      (*first)->start = copy + ((*first)->start - start);
    }
  }
  return copies;
}

/// A profile's limits are applied as errors, when a launch is planned.
std::vector<Finding> mac_warnings(const KernelState& kernel,
                                  uint64_t host_sized_bytes) {
  std::vector<Finding> warnings;
  const planner::KernelFacts& facts = kernel.facts;
  const Limits mac = Limits::metal();
  const uint64_t bytes = facts.static_memory_bytes + host_sized_bytes;
  if (bytes > mac.max_threadgroup_memory_bytes) {
    warnings.push_back(check::limit_warning(
        facts.name,
        formatted("it needs {} of threadgroup memory, and the limit is {}",
                  count_of(bytes, "byte"),
                  with_commas(mac.max_threadgroup_memory_bytes)),
        "use smaller tiles"));
  }
  if (facts.buffer_slots > mac.max_buffers) {
    warnings.push_back(check::limit_warning(
        facts.name,
        formatted("it needs {}, and the limit is {}",
                  count_of(facts.buffer_slots, "buffer slot"), mac.max_buffers),
        "put the small arguments in one struct"));
  }
  if (facts.uses_double) {
    warnings.push_back(check::limit_warning(
        facts.name, "it uses double, which Metal does not have", "use float"));
  }
  return kernel.device->has_profile ? std::vector<Finding>() : warnings;
}

CheckReport check_on(KernelState& kernel, const Plan& plan,
                     std::span<const Argument> arguments,
                     const CheckOptions& options, backend::Queue& queue) {
  check_options(kernel, options);
  detail::ArgumentCheck::no_addresses(
      kernel, "check", "the checker knows only the memory of arguments");
  kernel.planner().check(plan);
  const detail::BoundArguments bound(kernel, plan, arguments);
  const std::span bindings = bound.launch().bindings;
  KernelState& special = kernel.specialised_for(bound.launch());
  check::Launch launch = {
      kernel.facts.name, plan, bindings.size(), {}, options};
  launch.buffers.reserve(bindings.size());

  std::vector<check::Buffer*> on_device;
  for (size_t position = 0; position < bindings.size(); ++position) {
    if (kernel.source.entry.parameters[position].built_in) {
      continue;
    }
    check::Buffer& buffer = launch.buffers.emplace_back(
        buffer_at(special, position, bindings[position]));
    buffer.is_output = std::ranges::find(options.outputs, buffer.name) !=
                       options.outputs.end();
    const auto index =
        static_cast<size_t>(std::ranges::find(kernel.positions, position) -
                            kernel.positions.begin());
    if (const auto* array = index < arguments.size()
                                ? detail::array_in(arguments[index])
                                : nullptr) {
      take_extent(buffer, detail::state_of(*array));
      if (kernel.device->backend.info().target != Target::cpu &&
          !bindings[position].is_host_value && buffer.size_bytes != 0) {
        on_device.push_back(&buffer);
      }
    }
  }
  const auto copies = copy_to_host(std::move(on_device), queue);
  CheckReport report = check::check_launch(
      special.checked_program(), special.source, launch,
      mac_warnings(kernel, bound.launch().host_sized_memory_bytes));
  report_misfits(detail::find_misfits(kernel, plan, arguments), options,
                 report);
  if (!report.findings.empty()) {
    check::SourceLines lines(kernel.source);
    check::apply_waivers(options.waive, lines, report);
  }
  return report;
}

void print_once(detail::KernelState& kernel, const CheckReport& report) {
  std::vector<std::pair<std::string, std::string>> remarks;
  for (const Finding& finding : report.findings) {
    remarks.emplace_back(finding.id() + finding.buffer, finding.message);
  }
  for (const std::string& note : report.notes) {
    remarks.emplace_back(
        note, formatted("{}: note: {}", check::shortened(report.kernel), note));
  }
  for (const auto& remark : remarks) {
    kernel.check_remarks.get(remark.first, [&] {
      return std::fprintf(stderr, "%s\n", remark.second.c_str());
    });
  }
}

bool has_overrun(const CheckReport& report) {
  return std::ranges::any_of(report.findings, [](const Finding& finding) {
    return finding.kind == FindingKind::out_of_bounds &&
           finding.severity == Severity::error;
  });
}

}  // namespace

CheckReport Kernel::check(const Plan& plan, std::span<const Argument> arguments,
                          const CheckOptions& options) const {
  return check_on(*state_, plan, arguments, options,
                  *state_->device->default_queue);
}

CheckReport Kernel::check(const Plan& plan, std::span<const Argument> arguments,
                          const CheckOptions& options,
                          const Stream& stream) const {
  detail::queue_of(stream, *state_->device, "check", "the kernel").wait();
  return check(plan, arguments, options);
}

void detail::check_and_launch(KernelState& kernel, const Plan& plan,
                              std::span<const Argument> arguments,
                              backend::Queue& queue,
                              const std::function<void()>& queue_it) {
  const CheckReport report =
      check_on(kernel, plan, arguments, CheckScope::current(), queue);
  const bool is_told_later = note_check(report) && check_goes_on();
  const bool may_not_end =
      std::ranges::count(report.findings, FindingKind::timeout,
                         &Finding::kind) != 0;
  if (!report.ok() && (!check_goes_on() || may_not_end)) {
    throw CheckError(formatted("[check] '{}' is faulty, and was not run.\n{}",
                               check::shortened(report.kernel),
                               to_string(report)));
  }
  if (!is_told_later) {
    print_once(kernel, report);
  }
  try {
    queue_it();
  } catch (const LaunchError&) {
    // A guard must not stop the program for what the summary will say.
    if (!has_overrun(report)) {
      throw;
    }
  }
}

}  // namespace metalloid
