declare void @use(ptr)

; CHECK-LABEL: @over_an_array
; CHECK: br i1 %more, label %loop, label %end, !llvm.loop
define void @over_an_array() {
start:
  %sums = alloca [8 x float]
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  %sum = getelementptr float, ptr %sums, i64 %i
  call void @use(ptr %sum)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 8
  br i1 %more, label %loop, label %end
end:
  ret void
}

; CHECK-LABEL: @over_a_buffer
; CHECK: br i1 %more, label %loop, label %end{{$}}
; CHECK: "llvm.loop.unroll.full"
define void @over_a_buffer(ptr %sums) {
start:
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  %sum = getelementptr float, ptr %sums, i64 %i
  call void @use(ptr %sum)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 8
  br i1 %more, label %loop, label %end
end:
  ret void
}
