#include "metalloid/detail/identity.h"

#include "base/format.h"
#include "base/hash.h"
#include "runtime/kernel_state.h"

namespace metalloid::detail {

std::string identity_of(const Kernel& kernel) {
  const KernelState& state = *Access::state(kernel);
  const Limits& limits = state.device->limits;
  return formatted("{}@{}", kernel.name(),
                   Hasher()
                       .add(state.source.module->fingerprint())
                       .add(*state.source.bitcode)
                       .add(static_cast<uint64_t>(state.source.math))
                       .add(state.source.is_unchecked ? 1 : 0)
                       .add(kernel.device().name())
                       .add(limits.origin)
                       .add(limits.max_group_size)
                       .hex());
}

}  // namespace metalloid::detail
