#pragma once

#include <string_view>

#include "base/format.h"

namespace metalloid {

/// Whether METALLOID_LOG was set, to anything but 0, when first asked.
bool is_logging();
void write_log_line(std::string_view line);

/// One line on standard error, if logging is on.
template <class... Arguments>
void log_line(fmt::format_string<const Arguments&...> pattern,
              const Arguments&... arguments) {
  if (is_logging()) {
    write_log_line(format_erased(pattern, fmt::make_format_args(arguments...)));
  }
}

}  // namespace metalloid
