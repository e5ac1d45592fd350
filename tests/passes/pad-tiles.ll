; CHECK: @tile = addrspace(3) global [4608 x i8]
@tile = addrspace(3) global [4096 x i8] undef, align 16

; All 32 lanes would hit one bank.
; CHECK: udiv i32 {{.*}}, 128
; CHECK: mul i32 {{.*}}, 16
; CHECK: store i32
; CHECK: load i32
define ptx_kernel void @k() {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr [128 x i8], ptr addrspace(3) @tile, i32 %thread
  store i32 1, ptr addrspace(3) %own
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %neighbour = xor i32 %thread, 1
  %other = getelementptr [128 x i8], ptr addrspace(3) @tile, i32 %neighbour
  %word = load i32, ptr addrspace(3) %other
  ret void
}
