#include "check/check.h"

#include <algorithm>

#include "base/numerals.h"
#include "base/text_encoding.h"
#include "check/process/child.h"
#include "check/report/findings.h"

namespace metalloid::check {
namespace {

std::vector<std::string> notes_of(const Launch& launch, const Log& log) {
  std::vector<std::string> notes;
  const bool has_outputs = !launch.options.outputs.empty();
  if (log.is_sampled) {
    notes.emplace_back(
        "the launch is too large to check whole, so it was sampled; raise "
        "max_threads to check more");
  }
  if (log.ending == Log::Ending::stopped) {
    notes.emplace_back("the check could not go on past the last fault");
  }
  if (has_outputs && !notes.empty()) {
    notes.emplace_back("so unwritten outputs were not looked for");
  }
  return notes;
}

/// That of its first parameter.
void find_place(const msl::Entry& entry, CheckReport& report) {
  if (!entry.parameters.empty()) {
    const std::string& place = entry.parameters.front().place;
    const size_t colon = place.rfind(':');
    report.file = as_utf8(place.substr(0, colon));
    report.line = static_cast<uint32_t>(
        parse_unsigned(place.substr(colon + 1)).value_or(0));
  }
}

}  // namespace

CheckReport check_launch(const Program& program,
                         const backend::KernelSource& source,
                         const Launch& launch, std::vector<Finding> findings) {
  const Size3& groups = launch.plan.groups;
  CheckReport report = {.kernel = launch.kernel,
                        .total_groups = groups.x * groups.y * groups.z};
  find_place(source.entry, report);
  const ChildRun run(program, launch);
  const Log& log = run.log();
  report.groups_checked = log.groups_done;
  report.is_sampled = log.is_sampled;
  report.notes = notes_of(launch, log);
  for (Finding& warning : overlap_warnings(launch)) {
    findings.push_back(std::move(warning));
  }
  if (log.fault_count == 0 && findings.empty() &&
      source.entry.unportable.empty()) {
    return report;
  }

  const std::span faults(log.faults.data(), log.fault_count);
  SourceLines lines(source);
  for (const msl::Unportable& code : source.entry.unportable) {
    findings.push_back(limit_warning(launch.kernel, code, lines));
  }
  for (const LocatedFault& fault : locate_faults(faults, program)) {
    findings.push_back(finding_of(fault, launch, lines));
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  report.findings = std::move(findings);
  return report;
}

}  // namespace metalloid::check
