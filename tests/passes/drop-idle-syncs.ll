@tile = addrspace(3) global i32 undef

; CHECK: store
; CHECK-NEXT: warp.sync
; CHECK-NEXT: %a = load
; CHECK-NEXT: %b = load
; CHECK-NEXT: warp.sync
; CHECK-NEXT: store
; CHECK-NEXT: barrier
; CHECK-NEXT: %c = load
; CHECK-NEXT: %d = load
define ptx_kernel void @k() {
  store i32 1, ptr addrspace(3) @tile
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  %a = load i32, ptr addrspace(3) @tile
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  %b = load i32, ptr addrspace(3) @tile
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  store i32 2, ptr addrspace(3) @tile
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %c = load i32, ptr addrspace(3) @tile
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  %d = load i32, ptr addrspace(3) @tile
  ret void
}
