#include "base/log.h"

#include <atomic>
#include <cstdio>

#include "base/environment.h"

namespace metalloid {

bool is_logging() {
  // A fork could catch the initialisation of a plain static under its lock.
  constinit static std::atomic<int> is_on = -1;
  if (is_on < 0) {
    is_on = environment_variable("METALLOID_LOG").value_or("0") != "0" ? 1 : 0;
  }
  return is_on == 1;
}

void write_log_line(std::string_view line) {
  // One write, so that the lines of two threads do not mix.
  const std::string text = formatted("metalloid: {}\n", line);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace metalloid
