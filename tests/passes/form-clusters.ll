; CHECK: define ptx_kernel void @msl_k(ptr %counters) [[CLUSTER:#[0-9]+]]
; CHECK: define ptx_kernel void @msl_plain() {
; CHECK: attributes [[CLUSTER]] = { "nvvm.cluster_dim"="4,1,1" }
define ptx_kernel void @msl_k(ptr %counters) {
  call void @__msl_cluster_open(i32 4, ptr %counters)
  ret void
}

define ptx_kernel void @msl_plain() {
  ret void
}

declare void @__msl_cluster_open(i32, ptr)
