#include "check/monitor/memory/results.h"

#include <algorithm>

namespace metalloid::check {
namespace {

constexpr size_t most_runs_listed = 8;

bool is_written(const Region& region, const Region::View& view,
                uint64_t start) {
  const uint64_t end = start + view.element_bytes;
  for (uint64_t offset = start; offset < end;) {
    const ShadowPage& page = region.pages[offset >> ShadowPage::bits];
    const bool is_set =
        page.last_write((offset % ShadowPage::bytes) >> page.shift()) != 0;
    if (!is_set && view.value_bits_at(offset) != 0) {
      return false;
    }
    offset =
        is_set ? ((offset >> page.shift()) + 1) << page.shift() : offset + 1;
  }
  return true;
}

void log_unwritten(const Region& region, const Region::View& view, Log& log) {
  const uint64_t step = view.element_bytes;
  std::vector<std::pair<uint64_t, uint64_t>> runs;
  uint64_t elements = 0;
  uint64_t run_count = 0;
  uint64_t run_end = ~uint64_t{0};
  for (uint64_t offset = view.begin; offset + step <= view.end;) {
    // A page with no writes is taken in one step.
    const uint64_t page_end = (offset | (ShadowPage::bytes - 1)) + 1;
    uint64_t count = region.pages[offset >> ShadowPage::bits].has_writes()
                         ? 0
                         : (std::min(page_end, view.end) - offset) / step;
    if (count == 0 && is_written(region, view, offset)) {
      offset += step;
      continue;
    }
    count = std::max<uint64_t>(count, 1);
    if (offset != run_end && ++run_count <= most_runs_listed) {
      runs.emplace_back(offset, offset);
    }
    elements += count;
    run_end = offset += count * step;
    if (run_count <= most_runs_listed) {
      runs.back().second = run_end;
    }
  }
  for (const auto& [begin, end] : runs) {
    if (log.fault_count < log.faults.size()) {
      log.faults[log.fault_count++] = {
          .cause = Cause::unwritten,
          .buffer = view.name,
          .buffer_bytes = view.end - view.begin,
          .element_bytes = step,
          .offset = static_cast<int64_t>(begin - view.begin),
          .lowest = static_cast<int64_t>(begin - view.begin),
          .highest = static_cast<int64_t>(end - view.begin - 1),
          .a = elements,
          .b = run_count};
    }
  }
}

}  // namespace

void log_unwritten(const Regions& regions, Log& log) {
  for (const Region& region : regions.all()) {
    for (const Region::View& view : region.views) {
      if (view.is_output) {
        log_unwritten(region, view, log);
      }
    }
  }
}

}  // namespace metalloid::check
