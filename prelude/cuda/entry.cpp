// What an entry point calls before the kernel, and after a fault.
#include "../entry/faults.h"
#include "locate.h"
#include "warp.h"

using namespace __rt;
using namespace __rt::cuda;

namespace {

#define READ_TRIPLE(name)                  \
  {u32(__nvvm_read_ptx_sreg_##name##_x()), \
   u32(__nvvm_read_ptx_sreg_##name##_y()), \
   u32(__nvvm_read_ptx_sreg_##name##_z())}

Registers read_registers() {
  return {READ_TRIPLE(tid), READ_TRIPLE(ntid), READ_TRIPLE(ctaid),
          READ_TRIPLE(nctaid)};
}

// Lets one thread at a time reach for the host's memory, which is slow.
__attribute__((address_space(1))) int is_reporting;

}  // namespace

extern "C" {

bool __msl_cuda_locate(const Geometry* geometry, Place* place) {
  return facts.is_wide
             ? locate<u64>(facts, read_registers(), *geometry, *place)
             : locate<u32>(facts, read_registers(), *geometry, *place);
}

bool __msl_cuda_read_geometry(const Scalars* given, Geometry* geometry) {
  return read_geometry(facts, read_registers(), *given, *geometry);
}

// A GPU guards no read for its own sake. For a parameter, `size` may be
// anything. Where groups are fused, the thread's is so far from the block's.
void __msl_cuda_report(const Geometry* geometry, const Guards* guards, u64 bits,
                       u64 offset, u64 size, int shift_x, int shift_y) {
  const GuardSite site = {bits};
  auto* flag = (int*)&is_reporting;
  if (!site.is_write() || *(volatile int*)flag != 0 ||
      __nvvm_atom_cas_gen_i(flag, 0, 1) != 0) {
    return;
  }
  volatile FaultReport& report = *guards->report;
  if (report.is_ready == 0) {
    Place place;
    __msl_cuda_locate(geometry, &place);
    Bounds bounds = {0, size};
    if (site.object() == GuardSite::Object::parameter) {
      bounds = reinterpret_cast<const Bounds*>(guards + 1)[site.number()];
    }
    report.fault.site.bits = bits;
    report.fault.offset = offset;
    report.fault.size = bounds.size;
    report.fault.thread.x = place.position.x + shift_x * place.full_size.x;
    report.fault.thread.y = place.position.y + shift_y * place.full_size.y;
    report.fault.thread.z = place.position.z;
    report.lead = bounds.lead;
    report.kernel = guards->kernel;
    __nvvm_membar_sys();
    report.is_ready = 1;
    __nvvm_membar_sys();
  }
  *(volatile int*)flag = 0;
}

void __msl_cuda_report_exported(const Scalars* given, const Guards* guards,
                                u64 bits, u64 offset, u64 size, int shift_x,
                                int shift_y) {
  Geometry geometry;
  __msl_cuda_read_geometry(given, &geometry);
  __msl_cuda_report(&geometry, guards, bits, offset, size, shift_x, shift_y);
}

}  // extern "C"
