// What an entry point calls before the kernel.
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

}  // extern "C"
