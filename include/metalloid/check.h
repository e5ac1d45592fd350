#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metalloid/grid.h"

/// What Kernel::check takes and gives. See docs/checker.md.
namespace metalloid {

enum class FindingKind : uint8_t {
  race,
  out_of_bounds,
  uninitialized,
  unwritten,
  divergent_barrier,
  inactive_lane,
  overflow,
  limit,
  timeout,
  assertion,
};

enum class Severity : uint8_t { error, warning };

/// "out-of-bounds", "error".
std::string_view name_of(FindingKind kind);
std::string_view name_of(Severity severity);

/// Elements from `first` to `last`, both included.
struct ElementRange {
  int64_t first = 0;
  int64_t last = 0;

  friend bool operator==(const ElementRange&, const ElementRange&) = default;
};

/// One fault, with all its repeats at the same place in the source.
struct Finding {
  FindingKind kind = FindingKind::race;
  Severity severity = Severity::error;

  /// Where it happened; line 0 if it has no place. For a race, the later of
  /// the two accesses, and `other_line` is the earlier one's. For a bad value,
  /// `other_line` is where it comes to matter.
  std::string file;
  uint32_t line = 0;
  uint32_t other_line = 0;
  std::string other_file;

  /// The text of `line`.
  std::string code;

  /// The parameter or variable; empty if none is involved.
  std::string buffer;

  /// The element of the first occurrence, and the extent of all of them.
  std::optional<int64_t> element;
  std::vector<ElementRange> ranges;

  /// The first occurrence's threads, as positions in the grid.
  std::vector<Size3> threads;
  uint64_t count = 1;

  /// Several lines, like a compiler's: cause, source, threads and remedy.
  std::string message;

  /// What CheckOptions::waive takes to drop just this one: "race:12".
  std::string id() const;
};

struct CheckReport {
  std::string kernel;

  /// Errors first.
  std::vector<Finding> findings;
  std::vector<Finding> waived;

  /// What was left unchecked, and why.
  std::vector<std::string> notes;

  uint64_t groups_checked = 0;
  uint64_t total_groups = 0;
  bool is_sampled = false;

  /// Where the kernel is declared; line 0 if that is not known.
  std::string file;
  uint32_t line = 0;

  /// False only if a finding is an error.
  bool ok() const;
};

/// The findings and a summary, for people.
std::string to_string(const CheckReport& report);

struct CheckOptions {
  /// Parameters that the kernel must write whole, and may not read before that.
  std::vector<std::string> outputs;

  /// Findings to leave out: "kind", "kind:line" or "kind:buffer". With
  /// "@pattern" after it, one holds only for such kernels or files.
  std::vector<std::string> waive;

  /// A group that takes more processor time than this is taken not to end.
  double timeout_seconds = 10;

  /// A launch is sampled if it has more threads than this, or would make over
  /// 128 times as many memory accesses. The sample is that large.
  uint64_t max_threads = uint64_t{1} << 24;

  /// A long check draws a progress bar, if standard error is a terminal.
  bool shows_progress = true;
};

/// While this is on, every launch of the process is checked first. An error is
/// a CheckError, and then nothing is queued; warnings go to standard error.
/// METALLOID_CHECK=1 turns it on from the start. See also check_summary.h.
void set_check_every_launch(bool is_on);
bool checks_every_launch();

}  // namespace metalloid
