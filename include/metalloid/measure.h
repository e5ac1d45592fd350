#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metalloid/array.h"
#include "metalloid/plan.h"

/// What Kernel::tune and Kernel::bench take and give (docs/tuning.md).
namespace metalloid {

/// A float passes within `absolute + relative * |expected|`. By default,
/// `relative` suits the type, and `absolute` is that share of the typical
/// expected magnitude. Integers must be equal.
struct ResultTolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
};

struct TuneCandidate {
  Size3 group_size;

  /// One launch's time; none for a size that was rejected.
  std::optional<double> seconds;
  std::string rejection;
};

struct TuneOptions {
  /// The buffers that the kernel must write whole, by name or index.
  std::vector<std::string> outputs;

  /// The caller's word that the kernel stays within its memory at any group
  /// size. Needed if the kernel can tell sizes apart.
  bool allows_any_group_size = false;

  /// With none given, results must have the same bits, unless the kernel uses
  /// atomics.
  ResultTolerance tolerance;

  /// Called after each candidate, with the number tried and the number in all.
  std::function<void(const TuneCandidate&, uint64_t done, uint64_t total)>
      progress;
};

struct TuneResult {
  /// The launch at the winning size.
  Plan plan;
  double seconds = 0;

  /// The size of the plan that was given, whose results the others must match.
  Size3 initial_group_size;
  double initial_seconds = 0;
  std::vector<TuneCandidate> candidates;

  /// Why only this process will use the winner; empty if it is on disk.
  std::string storage_problem;
};

struct BenchOptions {
  /// The buffers that the kernel must write whole, by name or index.
  std::vector<std::string> outputs;

  /// What writable buffers must hold after one launch: arrays of as many
  /// elements, on any device, of any real type.
  std::map<std::string, Array> reference;
  ResultTolerance tolerance;

  /// About how long to go on timing.
  double seconds = 0.25;
};

/// What one launch did to a writable buffer.
struct BenchBuffer {
  std::string name;
  uint64_t elements = 0;

  /// All of an output; of other buffers, those whose value changed.
  uint64_t elements_written = 0;
  bool is_output = false;
  bool matches_reference = false;
};

struct BenchResult {
  Plan plan;
  std::vector<BenchBuffer> buffers;

  uint64_t samples = 0;
  double median_seconds = 0;
  double min_seconds = 0;

  /// The interquartile range over the median.
  double spread = 0;

  /// Each input and output once, and the changed part of other buffers twice.
  uint64_t bytes_moved = 0;
  double bytes_per_second = 0;

  /// Bytes read and written a second by a plain copy that moves as many.
  double copy_bytes_per_second = 0;
};

/// Each in a few lines, for people.
std::string to_string(const TuneCandidate& candidate);
std::string to_string(const TuneResult& result);
std::string to_string(const BenchResult& result);

}  // namespace metalloid
