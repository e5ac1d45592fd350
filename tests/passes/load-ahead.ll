@tile = addrspace(3) global [2 x i32] undef

; CHECK: call i32 asm {{.*}}ld.global.nc.u32{{.*}}(i1 true
; CHECK: loop:
; CHECK: %ahead = phi i32
; Memory that may be written is read when the kernel says.
; CHECK: %changing = load i32
; CHECK: store i32 %ahead
; CHECK: [[GOES_ON:%.*]] = icmp ult i64 {{.*}}, %count
; CHECK: call i32 asm {{.*}}ld.global.nc.u32{{.*}}(i1 [[GOES_ON]]
; CHECK-NEXT: barrier
define ptx_kernel void @k(ptr noalias readonly %a, ptr %b, i64 %count) {
start:
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  %from = getelementptr i32, ptr %a, i64 %i
  %other = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %from, align 4, !msl.aligned !{}
  %changing = load i32, ptr %other, align 4, !msl.aligned !{}
  store i32 %x, ptr addrspace(3) @tile
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %end
end:
  ret void
}
