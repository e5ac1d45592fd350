declare i32 @__msl_lane()
declare i32 @__msl_ballot(i32, i32)
declare void @__msl_threadgroup_barrier(i32, i32)
declare void @__msl_fence(i32, i32)

; CHECK: call ptr @__check_begin(i32 %thread, i64 0)
; CHECK-NEXT: %lane = call i32 @__msl_lane()
; CHECK: call void @__check_wait(i32 2,
; CHECK-NEXT: call void @__msl_threadgroup_barrier
; CHECK-NEXT: call void @__check_resume(i32 %thread)
; CHECK: call void @__check_wait(i32 -1,
; CHECK-NEXT: call i32 @__msl_ballot
; CHECK-NEXT: call void @__check_resume(i32 %thread)
; CHECK: call void @__check_report(i32 1, i32 {{[0-9]+}}, i64 5, i64 2,
; CHECK-NEXT: call void @__msl_fence
; CHECK-NEXT: call void @__check_end()
; CHECK-NEXT: ret void
define void @msl.kernel() {
  %lane = call i32 @__msl_lane()
  call void @__msl_threadgroup_barrier(i32 -1, i32 2)
  %votes = call i32 @__msl_ballot(i32 -1, i32 %lane)
  call void @__msl_fence(i32 5, i32 2)
  ret void
}
