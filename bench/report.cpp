#include "report.h"

#include <cmath>
#include <cstdio>

#include "base/format.h"

namespace metalloid::bench {
namespace {

bool report(std::string_view what, double value, std::string_view bound,
            double target, bool is_met) {
  print(formatted("{:<16} {:.3f}  target: {} {:.2f}  {}", what, value, bound,
                  target, is_met ? "met" : "MISSED"));
  return is_met;
}

}  // namespace

void print(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

std::string cell_of(const Timing& timing) {
  return formatted("{:10.2f} {:5.1f}%", timing.median_seconds * 1e6,
                   timing.spread * 100);
}

std::string rate_of(const Workload& workload, const Timing& timing) {
  return formatted("{:.1f} {}", workload.work / timing.median_seconds / 1e9,
                   workload.rate_unit);
}

double print_row(const Workload& workload, const Timing& ours,
                 const Timing& theirs) {
  const double ratio = theirs.median_seconds / ours.median_seconds;
  print(formatted("{:<16}{} {} {:7.3f}  {}", workload.name, cell_of(ours),
                  cell_of(theirs), ratio, rate_of(workload, ours)));
  return ratio;
}

bool is_at_least(std::string_view what, double value, double target) {
  return report(what, value, "at least", target, value >= target);
}

bool is_at_most(std::string_view what, double value, double target) {
  return report(what, value, "at most", target, value <= target);
}

double geometric_mean(const std::vector<double>& values) {
  double mean = 1;
  for (const double value : values) {
    mean *= std::pow(value, 1.0 / static_cast<double>(values.size()));
  }
  return mean;
}

}  // namespace metalloid::bench
