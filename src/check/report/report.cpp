#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/numerals.h"
#include "check/report/names.h"
#include "metalloid/check.h"

namespace metalloid {
namespace {

uint64_t count_errors(const CheckReport& report) {
  return static_cast<uint64_t>(
      std::ranges::count(report.findings, Severity::error, &Finding::severity));
}

}  // namespace

std::string_view name_of(FindingKind kind) {
  constexpr std::array<std::string_view, 10> names = {"race",
                                                      "out-of-bounds",
                                                      "uninitialized",
                                                      "unwritten",
                                                      "divergent-barrier",
                                                      "inactive-lane",
                                                      "overflow",
                                                      "limit",
                                                      "timeout",
                                                      "assert"};
  return names.at(static_cast<size_t>(kind));
}

std::string_view name_of(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

std::string Finding::id() const {
  const std::string place = line != 0 ? std::to_string(line) : buffer;
  return formatted("{}{}{}", name_of(kind), place.empty() ? "" : ":", place);
}

bool CheckReport::ok() const { return count_errors(*this) == 0; }

std::string to_string(const CheckReport& report) {
  std::string text;
  for (const Finding& finding : report.findings) {
    text += finding.message + "\n\n";
  }
  for (const std::string& note : report.notes) {
    text += formatted("note: {}\n", note);
  }
  const uint64_t errors = count_errors(report);
  return text + formatted("Checked {}{} of {} of '{}': {}, {}{}.",
                          report.is_sampled ? "only a sample, " : "",
                          with_commas(report.groups_checked),
                          count_of(report.total_groups, "group"),
                          check::shortened(report.kernel),
                          count_of(errors, "error"),
                          count_of(report.findings.size() - errors, "warning"),
                          report.waived.empty()
                              ? ""
                              : formatted(", {} waived", report.waived.size()));
}

}  // namespace metalloid
