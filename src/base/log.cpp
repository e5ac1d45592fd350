#include "base/log.h"

#include <cstdio>

#include "base/environment.h"

namespace metalloid {

bool is_logging() {
  static const bool is_on =
      environment_variable("METALLOID_LOG").value_or("0") != "0";
  return is_on;
}

void write_log_line(std::string_view line) {
  // One write, so that the lines of two threads do not mix.
  const std::string text = formatted("metalloid: {}\n", line);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace metalloid
