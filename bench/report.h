#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "timing.h"
#include "workloads.h"

namespace metalloid::bench {

void print(const std::string& line);

/// The median in microseconds, and the spread.
std::string cell_of(const Timing& timing);
std::string rate_of(const Workload& workload, const Timing& timing);

/// Prints one row, and returns our speed over the peer's.
double print_row(const Workload& workload, const Timing& ours,
                 const Timing& theirs);

/// Each prints a figure beside its target, and returns whether it is met.
bool is_at_least(std::string_view what, double value, double target);
bool is_at_most(std::string_view what, double value, double target);

double geometric_mean(const std::vector<double>& values);

}  // namespace metalloid::bench
