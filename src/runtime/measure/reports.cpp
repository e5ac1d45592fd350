#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/measure.h"

namespace metalloid {
namespace {

std::string describe_time(double seconds) {
  if (seconds < 1e-3) {
    return formatted("{:.2f} us", seconds * 1e6);
  }
  return seconds < 1 ? formatted("{:.3f} ms", seconds * 1e3)
                     : formatted("{:.3f} s", seconds);
}

std::string describe_buffer(const BenchBuffer& buffer) {
  const std::string elements = count_of(buffer.elements, "element");
  return formatted(
      "buffer     {}: {}, {}\n", buffer.name,
      buffer.is_output
          ? formatted("all {} written", elements)
          : formatted("{} of {} changed (not declared an output)",
                      with_commas(buffer.elements_written), elements),
      buffer.matches_reference ? "matches its reference" : "no reference");
}

}  // namespace

std::string to_string(const TuneCandidate& candidate) {
  return formatted("{:<16} {}", to_string(candidate.group_size),
                   candidate.seconds ? describe_time(*candidate.seconds)
                                     : "rejected: " + candidate.rejection);
}

std::string to_string(const TuneResult& result) {
  const auto rejected = std::ranges::count_if(
      result.candidates,
      [](const TuneCandidate& each) { return !each.seconds; });
  return formatted(
      "best       {}: {}\ninitial    {}: {}, {:.2f} times as long\n"
      "tried      {}, {} rejected\nkept       {}",
      to_string(result.plan.group_size), describe_time(result.seconds),
      to_string(result.initial_group_size),
      describe_time(result.initial_seconds),
      result.initial_seconds / result.seconds,
      count_of(result.candidates.size(), "size"), rejected,
      result.storage_problem.empty()
          ? "for later launches on grids of about this size"
          : "in this process only: " + result.storage_problem);
}

std::string to_string(const BenchResult& result) {
  std::string text = formatted("threads    {} run: {} in groups of {}\n",
                               with_commas(result.plan.total_threads),
                               to_string(result.plan.threads),
                               to_string(result.plan.group_size));
  for (const BenchBuffer& buffer : result.buffers) {
    text += describe_buffer(buffer);
  }
  const double share = result.bytes_per_second / result.copy_bytes_per_second;
  text += formatted(
      "median     {} of {}, spread {:.1f}%, fastest {}\n"
      "bandwidth  {:.1f} GB/s for {}: {:.0f}% of the copy rate, {:.1f} GB/s",
      describe_time(result.median_seconds), count_of(result.samples, "sample"),
      100 * result.spread, describe_time(result.min_seconds),
      result.bytes_per_second / 1e9, count_of(result.bytes_moved, "byte"),
      100 * share, result.copy_bytes_per_second / 1e9);
  // Reading alone can be somewhat faster than copying, but not by this much.
  if (share > 2) {
    text +=
        "\nwarning    That is too fast for a kernel that reads its inputs "
        "whole.";
  }
  return text;
}

}  // namespace metalloid
