#include "runtime/check/check_journal.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/environment.h"
#include "base/fork_safe_mutex.h"
#include "metalloid/check_summary.h"

namespace metalloid {
namespace {

struct Journal {
  pid_t owner = getpid();
  CheckSummary summary;
};

const pid_t first_process = getpid();
constinit ForkSafeMutex journal_mutex;

/// Never freed, since it is read as the process exits.
constinit Journal* journal = nullptr;

std::atomic<bool>& goes_on_flag() {
  static std::atomic<bool> flag =
      environment_variable("METALLOID_CHECK") == "report";
  return flag;
}

void print_summary(int status, void* /*unused*/) {
  const CheckSummary summary = take_check_summary();
  if (!check_goes_on() || summary.launches.empty()) {
    return;
  }
  std::fprintf(stderr, "%s\n", to_string(summary).c_str());
  if (!summary.ok() && status == 0) {
    // The C library goes on with the handlers that are left.
    std::exit(1);  // NOLINT(concurrency-mt-unsafe)
  }
}

}  // namespace

bool detail::note_check(const CheckReport& report) {
  const std::scoped_lock lock(journal_mutex);
  if (journal == nullptr) {
#ifdef __GLIBC__
    on_exit(print_summary, nullptr);
#else
    std::atexit([] { print_summary(0, nullptr); });
#endif
  }
  if (journal == nullptr || journal->owner != getpid()) {
    journal = new Journal;
  }
  journal->summary.add(report);
  return journal->owner == first_process;
}

CheckSummary take_check_summary() {
  const std::scoped_lock lock(journal_mutex);
  return journal != nullptr && journal->owner == getpid()
             ? std::exchange(journal->summary, {})
             : CheckSummary();
}

void set_check_goes_on(bool is_on) { goes_on_flag() = is_on; }
bool check_goes_on() { return goes_on_flag(); }

}  // namespace metalloid
