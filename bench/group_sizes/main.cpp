// The automatic and the tuned group size, beside an exhaustive search.
// Takes --device NAME, --table (print every size's time) and --verify-only.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "arguments.h"
#include "base/files.h"
#include "base/format.h"
#include "problems.h"
#include "timing.h"

namespace metalloid::bench {
namespace {

constexpr double automatic_target = 0.95;
constexpr double tuned_target = 0.99;
constexpr size_t finalist_count = 12;

struct Timed {
  Size3 size;
  double seconds;
};

double seconds_at(const Problem& problem, const Size3& size, int launches) {
  const Plan plan = problem.kernel.plan(problem.grid, GroupSize(size));
  return host_seconds_of([&] {
           for (int done = 0; done < launches; ++done) {
             problem.kernel.launch(plan, problem.arguments);
           }
           problem.kernel.device().wait();
         }) /
         launches;
}

int launches_for(double wanted_seconds, double seconds) {
  return static_cast<int>(std::ceil(wanted_seconds / seconds));
}

/// Every size of whole SIMD groups, and those whose rows divide the grid's.
std::vector<Size3> every_size(const Problem& problem) {
  const uint64_t most = problem.kernel.max_group_size();
  const Size3& grid = problem.grid;
  std::vector<Size3> sizes;
  for (uint64_t x = 1; x <= std::min(grid.x, most); ++x) {
    for (uint64_t y = 1; y <= std::min(grid.y, most / x); ++y) {
      for (uint64_t z = 1; z <= std::min(grid.z, most / (x * y)); ++z) {
        if (x * y * z % 32 == 0 || (grid.x % x == 0 && x >= 16)) {
          sizes.push_back({x, y, z});
        }
      }
    }
  }
  return sizes;
}

/// Fastest first. Sizes that look good get a longer second look.
std::vector<Timed> search(const Problem& problem) {
  std::vector<Timed> all;
  for (const Size3& size : every_size(problem)) {
    all.push_back({size, seconds_at(problem, size, 1)});
  }
  const double best = std::ranges::min(all, {}, &Timed::seconds).seconds;
  for (Timed& each : all) {
    // A first launch may have compiled a variant.
    if (each.seconds < 1.5 * best || each.seconds > 0.02) {
      each.seconds = seconds_at(problem, each.size, launches_for(8e-4, best));
    }
  }
  std::ranges::sort(all, {}, &Timed::seconds);
  return all;
}

struct Shares {
  double automatic;
  double tuned;
};

Shares compare(const Problem& problem, bool prints_table) {
  const Kernel& kernel = problem.kernel;
  const Plan automatic = kernel.plan(problem.grid);
  problem.verify(automatic);
  const double tuning_seconds =
      host_seconds_of([&] { kernel.tune(automatic, problem.arguments); });
  const Plan tuned = kernel.plan(problem.grid);
  problem.verify(tuned);
  const std::vector<Timed> all = search(problem);

  std::vector<Size3> sizes = {automatic.group_size, tuned.group_size};
  for (size_t rank = 0; rank < std::min(finalist_count, all.size()); ++rank) {
    sizes.push_back(all[rank].size);
  }
  const int launches = launches_for(2e-3, all.front().seconds);
  std::vector<Sample> sides;
  sides.reserve(sizes.size());
  for (const Size3& size : sizes) {
    sides.emplace_back(
        [&, size] { return seconds_at(problem, size, launches); });
  }
  const std::vector<Timing> times = time_interleaved(sides, 21);
  const auto best =
      std::ranges::min_element(times, {}, &Timing::median_seconds);
  const Shares shares = {best->median_seconds / times[0].median_seconds,
                         best->median_seconds / times[1].median_seconds};
  std::puts(
      formatted("{:<8} {:<17} best of {:>5}: {:<12} {:>6.1f} us  automatic "
                "{:<12} {:.3f}  tuned {:<12} {:.3f} in {:.1f} s",
                kernel.name(), to_string(problem.grid), all.size(),
                to_string(sizes[static_cast<size_t>(best - times.begin())]),
                1e6 * best->median_seconds, to_string(sizes[0]),
                shares.automatic, to_string(sizes[1]), shares.tuned,
                tuning_seconds)
          .c_str());
  for (const auto& [size, seconds] :
       prints_table ? all : std::vector<Timed>()) {
    std::puts(
        formatted("  {} {} {} {:.2f}", size.x, size.y, size.z, 1e6 * seconds)
            .c_str());
  }
  return shares;
}

int run(const Arguments& arguments) {
  // An earlier tuning must not pass for the automatic size.
  const TemporaryDirectory cache;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has started.
  setenv("METALLOID_CACHE_DIR", cache.path().c_str(), 1);
  const Device device = arguments.device();
  const bool is_cpu = device.info().target == Target::cpu;
  const std::vector<Problem> problems = make_problems(device, is_cpu ? 32 : 1);
  if (is_cpu || arguments.has("--verify-only")) {
    for (const Problem& problem : problems) {
      problem.verify(problem.kernel.plan(problem.grid));
    }
    std::puts(
        "Group sizes: results verified. They are timed on a GPU only, since "
        "on the CPU these kernels run alike at every size.");
    return 0;
  }
  std::puts(("Group sizes on " + device.info().description).c_str());
  Shares mean = {1, 1};
  const double weight = 1.0 / static_cast<double>(problems.size());
  for (const Problem& problem : problems) {
    const Shares shares = compare(problem, arguments.has("--table"));
    mean.automatic *= std::pow(shares.automatic, weight);
    mean.tuned *= std::pow(shares.tuned, weight);
  }
  std::puts(formatted("Geometric mean of the best's speed: automatic {:.3f} "
                      "(target {}), tuned {:.3f} (target {})",
                      mean.automatic, automatic_target, mean.tuned,
                      tuned_target)
                .c_str());
  return mean.automatic >= automatic_target && mean.tuned >= tuned_target ? 0
                                                                          : 1;
}

}  // namespace
}  // namespace metalloid::bench

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return metalloid::bench::run({argc, argv});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
