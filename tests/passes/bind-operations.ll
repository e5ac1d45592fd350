; CHECK-LABEL: define void @msl.kernel(ptr %thread, ptr %out)
; CHECK-NEXT: [[Y:%.*]] = call i64 @__cpu_thread_position_in_grid(ptr %thread, i32 1)
; CHECK-NEXT: [[VOTES:%.*]] = call i32 @__cpu_ballot(ptr %thread, i32 255, i32 1)
; CHECK-NEXT: fence seq_cst
; CHECK-NEXT: call float @__msl_defined()
; CHECK-NEXT: store i64 [[Y]], ptr %out
; CHECK-NEXT: store i32 [[VOTES]], ptr %out
define void @msl.kernel(ptr %out) {
  %y = call i64 @__msl_built_in(i32 0, i32 1)
  %votes = call i32 @__msl_ballot(i32 255, i32 1)
  call void @__msl_fence(i32 5, i32 2)
  %kept = call float @__msl_defined()
  store i64 %y, ptr %out
  store i32 %votes, ptr %out
  ret void
}

define float @__msl_defined() {
  ret float 1.0
}

declare i64 @__msl_built_in(i32, i32)
declare i32 @__msl_ballot(i32, i32)
declare void @__msl_fence(i32, i32)
