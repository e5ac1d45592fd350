// Whether launches are checked, and with which options.

#include <atomic>
#include <utility>

#include "base/environment.h"
#include "metalloid/detail/check_scope.h"

namespace metalloid {
namespace {

thread_local detail::CheckScope* innermost_scope = nullptr;

std::atomic<bool>& every_launch_flag() {
  static std::atomic<bool> flag =
      environment_variable("METALLOID_CHECK").value_or("0") != "0";
  return flag;
}

}  // namespace

void set_check_every_launch(bool is_on) { every_launch_flag() = is_on; }

bool checks_every_launch() {
  return every_launch_flag().load(std::memory_order_relaxed);
}

detail::CheckScope::CheckScope(CheckOptions options)
    : options_(std::move(options)),
      outer_(std::exchange(innermost_scope, this)) {}

detail::CheckScope::~CheckScope() { innermost_scope = outer_; }

const CheckOptions& detail::CheckScope::current() {
  static const CheckOptions defaults;
  return innermost_scope != nullptr ? innermost_scope->options_ : defaults;
}

}  // namespace metalloid
