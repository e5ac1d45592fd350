#include "metalloid/interrupt.h"

#include <utility>

namespace metalloid {
namespace {

thread_local InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<void()> poll)
    : poll_(std::move(poll)), outer_(std::exchange(innermost, this)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

void InterruptScope::poll() {
  if (innermost != nullptr && innermost->poll_) {
    innermost->poll_();
  }
}

}  // namespace metalloid
