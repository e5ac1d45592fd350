; CHECK-NOT: define {{.*}}@__cpu_lane
define internal i32 @__cpu_lane(ptr %thread) {
  %lane = load i32, ptr %thread
  ret i32 %lane
}

define internal i32 @kept_apart(i32 %x) noinline {
  ret i32 %x
}

; CHECK-LABEL: define i32 @metalloid_run(
; CHECK-NEXT: [[LANE:%.*]] = load i32, ptr %thread
; CHECK-NEXT: call i32 @kept_apart(i32 [[LANE]])
define i32 @metalloid_run(ptr %thread) {
  %lane = call i32 @__cpu_lane(ptr %thread)
  %same = call i32 @kept_apart(i32 %lane)
  ret i32 %same
}
