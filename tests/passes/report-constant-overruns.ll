; CHECK-LABEL: define float @locals
; CHECK: store float 1.0{{.*}}, ptr %last
; CHECK: call void @__msl_fault(i64 {{[0-9]+}}, i64 16, i64 16)
; CHECK-NOT: store
; CHECK: call void @__msl_fault(i64 {{[0-9]+}}, i64 -4, i64 16)
; CHECK-NEXT: ret float 0.0
define float @locals() {
  %a = alloca [4 x float]
  %last = getelementptr float, ptr %a, i64 3
  store float 1.0, ptr %last
  %past = getelementptr float, ptr %a, i64 4
  store float 2.0, ptr %past
  %before = getelementptr float, ptr %a, i64 -1
  %x = load float, ptr %before
  ret float %x
}
