#include "metalloid/detail/warnings.h"

#include <atomic>
#include <cstdio>

namespace metalloid::detail {
namespace {

void print_warning(const std::string& message) {
  std::fprintf(stderr, "metalloid: warning: %s\n", message.c_str());
}

std::atomic<void (*)(const std::string&)> warning_handler = print_warning;

}  // namespace

void issue_warning(const std::string& message) {
  warning_handler.load()(message);
}

void set_warning_handler(void (*handler)(const std::string&)) {
  warning_handler = handler;
}

}  // namespace metalloid::detail
