#pragma once

// For the project's own layers. Any release may change or remove it.

#include <string>

namespace metalloid::detail {

/// Gives the message to the handler. With none, it goes to standard error.
void issue_warning(const std::string& message);

/// The handler is called on the thread that launches, and may throw.
void set_warning_handler(void (*handler)(const std::string& message));

}  // namespace metalloid::detail
