#include "check/check.h"

#include <algorithm>

#include "base/format.h"
#include "check/process/child.h"
#include "check/report/findings.h"

namespace metalloid::check {
namespace {

// Past this many, the sites are not told apart.
constexpr size_t most_sites_tried = 16;

/// Whether the kernel writes anything else when inactive lanes give a large
/// number, or a large negative one, in place of 0.
bool depends_on_lanes(const Program& program, const Launch& launch,
                      const Log& first, const std::set<Site>& sites) {
  return std::ranges::any_of(
      std::array<uint8_t, 2>{0x7b, 0xfb}, [&](uint8_t byte) {
        const ChildRun run(program, launch, {byte, sites});
        return run.log().ending != first.ending ||
               run.log().digest != first.digest;
      });
}

/// The sites where an inactive lane's value goes unused.
std::set<Site> idle_sites_of(const Program& program, const Launch& launch,
                             const Log& log, std::span<const Fault> faults) {
  std::set<Site> sites;
  for (const Fault& fault : faults) {
    if (fault.cause == Cause::inactive_lane) {
      sites.insert(fault.site);
    }
  }
  if (sites.empty() || log.ending != Log::Ending::finished ||
      !depends_on_lanes(program, launch, log, sites)) {
    return sites;
  }
  std::set<Site> idle;
  if (sites.size() > 1 && sites.size() <= most_sites_tried) {
    for (const Site site : sites) {
      if (!depends_on_lanes(program, launch, log, {site})) {
        idle.insert(site);
      }
    }
  }
  return idle == sites ? std::set<Site>() : idle;
}

std::vector<std::string> notes_of(const Launch& launch, const Log& log) {
  std::vector<std::string> notes;
  const bool has_outputs = !launch.options.outputs.empty();
  if (log.is_sampled) {
    notes.emplace_back(
        "the launch is too large to check whole, so it was sampled at its "
        "first, last and boundary groups; raise max_threads to check more");
  }
  if (log.ending == Log::Ending::stopped) {
    notes.emplace_back("the check could not go on past the last fault");
  }
  if (has_outputs && !notes.empty()) {
    notes.emplace_back("so unwritten outputs were not looked for");
  }
  return notes;
}

}  // namespace

CheckReport check_launch(const Program& program,
                         const backend::KernelSource& source,
                         const Launch& launch, std::vector<Finding> findings) {
  const Size3& groups = launch.plan.groups;
  CheckReport report = {.kernel = launch.kernel,
                        .total_groups = groups.x * groups.y * groups.z};
  const ChildRun run(program, launch);
  const Log& log = run.log();
  report.groups_checked = log.groups_done;
  report.is_sampled = log.is_sampled;
  report.notes = notes_of(launch, log);
  if (log.fault_count == 0 && findings.empty() &&
      source.entry.unportable.empty()) {
    return report;
  }

  const std::span faults(log.faults.data(), log.fault_count);
  SourceLines lines(source);
  for (const msl::Unportable& code : source.entry.unportable) {
    findings.push_back(limit_warning(launch.kernel, code, lines));
  }
  for (const LocatedFault& fault : locate_faults(
           faults, program, idle_sites_of(program, launch, log, faults))) {
    findings.push_back(finding_of(fault, launch, lines));
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  for (Finding& finding : findings) {
    (is_waived(finding, launch.options.waive, lines) ? report.waived
                                                     : report.findings)
        .push_back(std::move(finding));
  }
  return report;
}

}  // namespace metalloid::check
