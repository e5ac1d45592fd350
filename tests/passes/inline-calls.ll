declare i32 @__msl_lane()

; CHECK-NOT: @plain
define internal i32 @plain(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %y = load i32, ptr %slot
  ret i32 %y
}

define internal i32 @needs_thread() noinline {
  %lane = call i32 @__msl_lane()
  ret i32 %lane
}

define internal void @apart(ptr %p) noinline {
  store i32 1, ptr %p
  ret void
}

define internal void @recursive(ptr %p) {
  call void @recursive(ptr %p)
  ret void
}

; CHECK-LABEL: @msl.kernel(
; CHECK-NEXT: [[LANE:%.*]] = call i32 @__msl_lane()
; CHECK-NEXT: store i32 [[LANE]], ptr %p
; CHECK-NEXT: call void @apart(
; CHECK-NEXT: call void @recursive(
define void @msl.kernel(ptr %p) {
  %lane = call i32 @needs_thread()
  %same = call i32 @plain(i32 %lane)
  store i32 %same, ptr %p
  call void @apart(ptr %p)
  call void @recursive(ptr %p)
  ret void
}
