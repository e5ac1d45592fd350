@tile = addrspace(3) global [512 x i8] undef, align 16

; Four turns of 32 bytes are one line.
; CHECK-COUNT-4: cp.async.c{{.}}.shared.global
; CHECK: loop:
; CHECK: cp.async.wait_all
; CHECK-NEXT: barrier
; CHECK-COUNT-4: cp.async.c{{.}}.shared.global
; CHECK-NOT: barrier
; CHECK: @__msl_stages
; CHECK: %word = load i32
; CHECK-NOT: barrier
; CHECK: end:
; CHECK-NEXT: barrier
define ptx_kernel void @k(ptr noalias readonly align 16 %a, i64 %count) {
start:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr [16 x i8], ptr addrspace(3) @tile, i32 %thread
  %row = getelementptr [4096 x i8], ptr %a, i32 %thread
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  %from = getelementptr [32 x i8], ptr %row, i64 %i
  %words = load <4 x i32>, ptr %from
  store <4 x i32> %words, ptr addrspace(3) %own
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %word = load i32, ptr addrspace(3) @tile
  %sums = call {float, float, float, float} @llvm.nvvm.mma.m16n8k8.row.col.bf16(
      i32 %word, i32 0, i32 0, float 0.0, float 0.0, float 0.0, float 0.0)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %end
end:
  ret void
}
