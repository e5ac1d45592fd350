#include "timing.h"

#include <algorithm>
#include <chrono>

namespace metalloid::bench {

std::vector<Timing> time_interleaved(const std::vector<Sample>& sides,
                                     int rounds) {
  for (const Sample& warm_up : sides) {
    warm_up();
  }
  std::vector<std::vector<double>> samples(sides.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < sides.size(); ++turn) {
      const size_t side = (round + turn) % sides.size();
      samples[side].push_back(sides[side]());
    }
  }
  std::vector<Timing> timings;
  for (std::vector<double>& seconds : samples) {
    std::ranges::sort(seconds);
    const size_t count = seconds.size();
    const double median = seconds[count / 2];
    timings.push_back(
        {median, (seconds[count * 3 / 4] - seconds[count / 4]) / median});
  }
  return timings;
}

double host_seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace metalloid::bench
