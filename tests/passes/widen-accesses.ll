@tile = addrspace(3) global [64 x i8] undef, align 16
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @use(half, half)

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
  call void @llvm.memcpy.p3.p0.i64(ptr addrspace(3) @tile, ptr %row, i64 16, i1 false)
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
  call void @llvm.memcpy.p3.p0.i64(ptr addrspace(3) @tile, ptr %row, i64 16, i1 false)
  br i1 %more, label %loop, label %end
end:
  ret void
}

; An even index plus 1 cannot wrap, and any other may.
; CHECK-LABEL: @neighbours
; CHECK: %x = load half, ptr %first, align 4
; CHECK: [[SECOND:%.*]] = getelementptr i8, ptr %first, i64 2
; CHECK: %y = load half, ptr [[SECOND]], align 2
; CHECK: %u = load half, ptr %third, align 2
; CHECK: %v = load half, ptr %fourth, align 2
define ptx_kernel void @neighbours(ptr align 16 %a, i32 %i) {
  %even = shl i32 %i, 1
  %odd = add i32 %even, 1
  %even.wide = sext i32 %even to i64
  %odd.wide = sext i32 %odd to i64
  %first = getelementptr half, ptr %a, i64 %even.wide
  %second = getelementptr half, ptr %a, i64 %odd.wide
  %x = load half, ptr %first, align 2
  %y = load half, ptr %second, align 2
  call void @use(half %x, half %y)
  %next = add i32 %i, 1
  %i.wide = sext i32 %i to i64
  %next.wide = sext i32 %next to i64
  %third = getelementptr half, ptr %a, i64 %i.wide
  %fourth = getelementptr half, ptr %a, i64 %next.wide
  %u = load half, ptr %third, align 2
  %v = load half, ptr %fourth, align 2
  call void @use(half %u, half %v)
  ret void
}
