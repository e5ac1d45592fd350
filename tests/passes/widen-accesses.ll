@tile = addrspace(3) global [64 x i8] undef, align 16
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

; CHECK-LABEL: @round_at_run_time
; CHECK-DAG: and i32 %pitch, 7
; CHECK-DAG: [[ADDRESS:%.*]] = ptrtoint ptr %a to i32
; CHECK-DAG: and i32 [[ADDRESS]], 15
; CHECK: label %loop, label %loop.narrow
; CHECK: loop:
; CHECK: load <4 x i32>, {{.*}} align 16
; CHECK: store <4 x i32> {{.*}} align 16
; CHECK: loop.narrow:
; CHECK: load <4 x i32>, {{.*}} align 1{{$}}
; CHECK: store <4 x i32> {{.*}} align 16
define ptx_kernel void @round_at_run_time(ptr %a, i32 %pitch, i32 %count) {
start:
  br label %loop
loop:
  %i = phi i32 [0, %start], [%next, %loop]
  %index = mul i32 %i, %pitch
  %row = getelementptr half, ptr %a, i32 %index
  %words = load <4 x i32>, ptr %row, align 1
  store <4 x i32> %words, ptr addrspace(3) @tile, align 16
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %end
end:
  ret void
}

; CHECK-LABEL: @differs_between_threads
; CHECK-NOT: narrow
; CHECK: load <4 x i32>, {{.*}} align 1{{$}}
; CHECK-NOT: narrow
define ptx_kernel void @differs_between_threads(ptr %a, i1 %more) {
start:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %row = getelementptr i8, ptr %a, i32 %thread
  br label %loop
loop:
  %words = load <4 x i32>, ptr %row, align 1
  store <4 x i32> %words, ptr addrspace(3) @tile, align 16
  br i1 %more, label %loop, label %end
end:
  ret void
}
