// ../include/metalloid_clusters.h, on Hopper's transaction barriers. A barrier
// of the whole cluster would wait for every store in flight, so only the start
// has one.
#include "interface.h"

using namespace __rt;

namespace {

u32 shared_address(void* pointer) {
  return static_cast<u32>(
      reinterpret_cast<u64>((__attribute__((address_space(3))) void*)pointer));
}

u32 in_group(void* pointer, u32 rank) {
  u32 address = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(shared_address(pointer)), "r"(rank));
  return address;
}

}  // namespace

extern "C" {

void __msl_cluster_open(u32, u64* counters) {
  if ((__nvvm_read_ptx_sreg_tid_x() | __nvvm_read_ptx_sreg_tid_y() |
       __nvvm_read_ptx_sreg_tid_z()) == 0) {
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1;\n\t"
        "mbarrier.init.shared::cta.b64 [%0 + 8], 1;\n\t"
        "fence.mbarrier_init.release.cluster;" ::"r"(shared_address(counters))
        : "memory");
  }
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

void __msl_cluster_join() {
  asm volatile("barrier.cluster.wait;" ::: "memory");
}

void __msl_cluster_expect(u64* counter, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(
                   shared_address(counter)),
               "r"(bytes)
               : "memory");
}

void __msl_cluster_send(void* slot, u64* counter, u32 rank, float x, float y,
                        float z, float w) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 "
      "[%0], {%2, %3, %4, %5}, [%1];" ::"r"(in_group(slot, rank)),
      "r"(in_group(counter, rank)), "f"(x), "f"(y), "f"(z), "f"(w)
      : "memory");
}

void __msl_cluster_wait(u64* counter, u32 parity) {
  u32 has_ended = 0;
  do {
    asm volatile(
        "{\n\t.reg .pred ended;\n\t"
        "mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2;\n\t"
        "selp.u32 %0, 1, 0, ended;\n\t}"
        : "=r"(has_ended)
        : "r"(shared_address(counter)), "r"(parity)
        : "memory");
  } while (has_ended == 0);
}

void __msl_cluster_prefetch(const void* start, u32 bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(
                   (const __attribute__((address_space(1))) void*)start),
               "r"(bytes));
}

}  // extern "C"
