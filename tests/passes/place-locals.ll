declare ptr @__check_begin(i32, i64)

; CHECK-NOT: alloca
; CHECK: %frame = call ptr @__check_begin(i32 0, i64 48)
; CHECK-NEXT: getelementptr i8, ptr %frame, i64 0
; CHECK-NEXT: [[ROWS:%.*]] = getelementptr i8, ptr %frame, i64 16
; CHECK-NEXT: store float 0.000000e+00, ptr [[ROWS]]
define void @msl.kernel() {
  %flag = alloca i8
  %rows = alloca [8 x float], align 16
  %frame = call ptr @__check_begin(i32 0, i64 0)
  store float 0.0, ptr %rows
  ret void
}

; CHECK-LABEL: @other(
; CHECK-NEXT: [[FRAME:%.*]] = call ptr @__check_enter(i64 4,
; CHECK: call void @__check_leave(ptr [[FRAME]])
define void @other() {
  %one = alloca float
  ret void
}
