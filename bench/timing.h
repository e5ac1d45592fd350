#pragma once

#include <functional>
#include <vector>

namespace metalloid::bench {

struct Timing {
  double median_seconds = 0;

  /// The interquartile range over the median.
  double spread = 0;
};

/// Does some work and returns the seconds that one run of it took.
using Sample = std::function<double()>;

/// After one discarded round, samples each side once a round. The side that
/// goes first changes every round, so that drift favours none.
std::vector<Timing> time_interleaved(const std::vector<Sample>& sides,
                                     int rounds);

double host_seconds_of(const std::function<void()>& work);

}  // namespace metalloid::bench
