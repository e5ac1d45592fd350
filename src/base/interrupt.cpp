#include "metalloid/interrupt.h"

#include <utility>

#include "base/interrupt.h"

namespace metalloid {
namespace {

thread_local InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<void()> poll)
    : poll_(std::move(poll)), outer_(std::exchange(innermost, this)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

bool has_interrupt_scope() { return innermost != nullptr; }

void InterruptScope::poll() {
  if (innermost != nullptr && innermost->poll_) {
    innermost->poll_();
  }
}

}  // namespace metalloid
