#pragma once

namespace metalloid {

/// Whether InterruptScope::poll() has anything to call on this thread.
bool has_interrupt_scope();

}  // namespace metalloid
