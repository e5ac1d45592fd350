; CHECK-LABEL: define void @msl.kernel(
; CHECK: [[ROOM:%.*]] = call ptr @__check_enter(i64 32,
; CHECK: store ptr %x, ptr
; CHECK-NEXT: call void @first(ptr [[ROOM]])
; CHECK-NEXT: [[RESULT:%.*]] = load float, ptr [[ROOM]]
; CHECK-NEXT: call void @__check_leave(ptr [[ROOM]])
; CHECK-NEXT: store float [[RESULT]], ptr %x
define void @msl.kernel(ptr %x) {
  %y = call float @first(ptr %x)
  store float %y, ptr %x
  ret void
}

; CHECK-LABEL: define internal void @first(ptr %0)
; CHECK: [[P:%.*]] = load ptr
; CHECK-NEXT: %value = load float, ptr [[P]]
; CHECK-NEXT: store float %value, ptr %0
define internal float @first(ptr %p) {
  %value = load float, ptr %p
  ret float %value
}
