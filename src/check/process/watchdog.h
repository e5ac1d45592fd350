#pragma once

#include <atomic>
#include <cstdint>

namespace metalloid::check {

/// `signal` is 0 for a timeout. It is called in a signal handler, and must end
/// the process.
using Alarm = void (*)(int signal);

/// For a child process. Calls `alarm` if it crashes, or spends this much
/// processor time with no change in `progress`. Ends it if its parent ends.
void start_watchdog(Alarm alarm, const std::atomic<uint64_t>& progress,
                    double timeout_seconds);

/// From now on there is no timeout.
void stop_timeout();

}  // namespace metalloid::check
