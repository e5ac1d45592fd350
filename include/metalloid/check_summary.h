#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "metalloid/check.h"

/// The checks of a whole program. See docs/checker.md.
namespace metalloid {

/// Many reports, with each fault once.
struct CheckSummary {
  struct Entry {
    /// As it was first seen.
    Finding finding;

    /// Where SARIF puts it: at its own line, or else at its kernel.
    std::string shown_file;
    uint32_t shown_line = 0;
    std::vector<std::string> kernels;
    uint64_t launches = 1;
  };

  std::vector<Entry> entries;

  /// The launches that were checked, by their kernel's name.
  std::map<std::string, uint64_t> launches;

  /// Those that were checked only in part, likewise.
  std::map<std::string, uint64_t> partial_launches;
  uint64_t waived = 0;

  void add(const CheckReport& report);
  void merge(const CheckSummary& other);

  /// False only if a finding is an error.
  bool ok() const;
};

/// Both ends of a long name.
std::string shortened_name(std::string_view name);

/// The findings and a count, for people.
std::string to_string(const CheckSummary& summary);

/// SARIF 2.1.0. Files under the folder `root` are named from there.
std::string to_sarif(const CheckSummary& summary, const std::string& root);

/// For passing a summary to another process of the same release. Other text is
/// an ArgumentError.
std::string to_json(const CheckSummary& summary);
CheckSummary check_summary_from_json(std::string_view text);

/// While this is on and every launch is checked, a faulty launch is run all the
/// same, unless it would not end. What has not been taken by the time that the
/// process exits is printed, and an error then makes its status 1.
/// METALLOID_CHECK=report turns both on from the start.
void set_check_goes_on(bool is_on);
bool check_goes_on();

/// The checks before launches, since the last call.
CheckSummary take_check_summary();

}  // namespace metalloid
