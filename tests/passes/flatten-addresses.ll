; CHECK: loop:
; CHECK-NEXT: [[OFFSET:%.*]] = phi i64 [ 0, %entry ], [ [[NEXT:%.*]], %loop ]
; CHECK-NEXT: [[P:%.*]] = getelementptr i8, ptr %start, i64 [[OFFSET]]
; CHECK-NEXT: store float {{.*}}, ptr [[P]]
; CHECK-NEXT: [[NEXT]] = add i64 [[OFFSET]], 32
define void @msl.kernel(ptr %start, i1 %c) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  store float 1.0, ptr %p
  %next = getelementptr float, ptr %p, i64 8
  br i1 %c, label %loop, label %end
end:
  ret void
}
