; CHECK-LABEL: @arrays(
; CHECK: icmp uge i64 %i, 4
; CHECK: %read = getelementptr
; CHECK: icmp uge i64 %i, 5
; CHECK: %end = getelementptr
; CHECK-NEXT: %any = getelementptr
; CHECK-NEXT: store
; CHECK-NEXT: %fixed = getelementptr
define ptr @arrays(ptr %a, i64 %i) {
  %read = getelementptr [4 x float], ptr %a, i64 0, i64 %i
  %value = load float, ptr %read
  %end = getelementptr [4 x float], ptr %a, i64 0, i64 %i
  %any = getelementptr [1 x float], ptr %a, i64 0, i64 %i
  store float %value, ptr %any
  %fixed = getelementptr [4 x float], ptr %a, i64 0, i64 3
  store float %value, ptr %fixed
  ret ptr %end
}

; CHECK-LABEL: @vector(
; CHECK: icmp uge i64 %i, 3
; CHECK: call void @__check_report(i32 %{{.*}}, i32 4, i64 %i, i64 3, i32 118,
define float @vector(<3 x float> %v, i64 %i) {
  %value = extractelement <3 x float> %v, i64 %i
  ret float %value
}
