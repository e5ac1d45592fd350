#include <algorithm>
#include <cctype>

#include "base/format.h"
#include "base/numerals.h"
#include "check/report/names.h"
#include "metalloid/check_summary.h"

namespace metalloid {
namespace {

constexpr size_t most_kernels_named = 3;

using Entry = CheckSummary::Entry;

/// A fault's sizes and indices differ from one launch to the next.
std::string identity_of(const Entry& entry) {
  const Finding& finding = entry.finding;
  std::string headline = finding.message.substr(0, finding.message.find('\n'));
  std::erase_if(headline, [](unsigned char each) {
    return std::isdigit(each) != 0 || std::ispunct(each) != 0 || each == ' ';
  });
  // One with no line starts with its kernel's name, which may be cut short.
  return formatted("{} {} {} {} {}", finding.id(), finding.other_line,
                   finding.buffer, headline,
                   finding.line != 0 ? finding.code : entry.kernels.front());
}

void add_entry(std::vector<Entry>& entries, const Entry& entry) {
  const std::string identity = identity_of(entry);
  const auto known = std::ranges::find_if(entries, [&](const Entry& each) {
    return each.finding.line == entry.finding.line &&
           identity_of(each) == identity;
  });
  if (known == entries.end()) {
    entries.push_back(entry);
    return;
  }
  known->launches += entry.launches;
  for (const std::string& kernel : entry.kernels) {
    if (std::ranges::find(known->kernels, kernel) == known->kernels.end()) {
      known->kernels.push_back(kernel);
    }
  }
}

std::string launches_text(uint64_t count) {
  return formatted("{} launch{}", with_commas(count), count == 1 ? "" : "es");
}

std::string kernels_text(const std::vector<std::string>& kernels) {
  std::string text;
  for (size_t at = 0; at < std::min(kernels.size(), most_kernels_named); ++at) {
    text +=
        formatted("{}'{}'", at == 0 ? "" : ", ", check::shortened(kernels[at]));
  }
  return kernels.size() > most_kernels_named
             ? formatted("{} and {} more", text,
                         kernels.size() - most_kernels_named)
             : text;
}

uint64_t total_of(const std::map<std::string, uint64_t>& counts) {
  uint64_t total = 0;
  for (const auto& [kernel, count] : counts) {
    total += count;
  }
  return total;
}

bool is_error(const Entry& entry) {
  return entry.finding.severity == Severity::error;
}

}  // namespace

void CheckSummary::add(const CheckReport& report) {
  ++launches[report.kernel];
  if (report.groups_checked < report.total_groups) {
    ++partial_launches[report.kernel];
  }
  waived += report.waived.size();
  for (const Finding& finding : report.findings) {
    const bool has_line = finding.line != 0;
    add_entry(entries, {finding,
                        has_line ? finding.file : report.file,
                        has_line ? finding.line : report.line,
                        {report.kernel}});
  }
}

void CheckSummary::merge(const CheckSummary& other) {
  for (const Entry& entry : other.entries) {
    add_entry(entries, entry);
  }
  for (const auto& [kernel, count] : other.launches) {
    launches[kernel] += count;
  }
  for (const auto& [kernel, count] : other.partial_launches) {
    partial_launches[kernel] += count;
  }
  waived += other.waived;
}

bool CheckSummary::ok() const {
  return std::ranges::none_of(entries, is_error);
}

std::string shortened_name(std::string_view name) {
  return check::shortened(name);
}

std::string to_string(const CheckSummary& summary) {
  std::vector<Entry> entries = summary.entries;
  const auto errors = static_cast<uint64_t>(
      std::stable_partition(entries.begin(), entries.end(), is_error) -
      entries.begin());
  std::string text;
  for (const Entry& entry : entries) {
    text +=
        formatted("{}\n  in {} of {}\n\n", entry.finding.message,
                  launches_text(entry.launches), kernels_text(entry.kernels));
  }
  const uint64_t partial = total_of(summary.partial_launches);
  if (partial != 0) {
    std::vector<std::string> kernels;
    for (const auto& [kernel, count] : summary.partial_launches) {
      kernels.push_back(kernel);
    }
    text += formatted("note: of {}, some launches were sampled or cut short\n",
                      kernels_text(kernels));
  }
  return text +
         formatted("Checked {} of {}{}: {}, {}{}.",
                   launches_text(total_of(summary.launches)),
                   count_of(summary.launches.size(), "kernel"),
                   partial != 0 ? formatted(", {} only in part", partial) : "",
                   count_of(errors, "error"),
                   count_of(entries.size() - errors, "warning"),
                   summary.waived != 0
                       ? formatted(", {} waived", with_commas(summary.waived))
                       : "");
}

}  // namespace metalloid
