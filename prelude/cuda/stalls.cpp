// What ends a thread that would hang the GPU. A `site` is a GuardSite.
#include "../entry/faults.h"

using namespace __rt;

extern "C" void __msl_fault(u64 site, u64 offset, u64 size);

namespace {

constexpr u64 second_ns = 1'000'000'000;

// The launch in which a thread last gave up, and when. Its later groups would
// otherwise each wait as long again.
__attribute__((address_space(1))) volatile u64 failed_launch;
__attribute__((address_space(1))) volatile u64 failed_at_ns;

[[noreturn]] void give_up(u64 site) {
  __msl_fault(site, 0, 0);
  asm volatile("exit;");
  __builtin_unreachable();
}

}  // namespace

extern "C" {

// Most waits end within two turns, and so never read the clock.
u64 __msl_cuda_spin(u64 since, u64 site) {
  if (since == 0) {
    return 1;
  }
  const u64 now = __nvvm_read_ptx_sreg_globaltimer();
  if (since == 1) {
    return now;
  }
  if (now - since > second_ns / 100) {
    u64 launch;
    asm("mov.u64 %0, %%gridid;" : "=l"(launch));
    if (now - since > max_spin_seconds * second_ns ||
        (failed_launch == launch && now < failed_at_ns + second_ns)) {
      failed_launch = launch;
      failed_at_ns = now;
      give_up(site);
    }
  }
  return since;
}

void __msl_cuda_require_all(u32 lanes, u64 site) {
  if (lanes != ~0u) {
    give_up(site);
  }
}

}  // extern "C"
