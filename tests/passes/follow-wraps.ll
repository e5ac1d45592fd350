; CHECK: %start = mul i32
; CHECK: [[START:%.*]] = call i32 @__check_derive(
; CHECK: %half = udiv i32
; CHECK: call i32 @__check_derive(i32 {{[0-9]+}}, i64 %{{.*}}, i32 [[START]], i64 2, i32 0,
; CHECK: call void @__check_report(
; CHECK-NEXT: %a = load float
; CHECK-NOT: @__check_
; CHECK: ret float
define float @users(ptr readonly %x, i32 %row, i32 %stride) {
  %start = mul i32 %row, %stride, !check.wraps !0
  %half = udiv i32 %start, 2
  %p = getelementptr float, ptr %x, i32 %half
  %a = load float, ptr %p
  %hash = mul i32 %row, 1664525, !check.wraps !0
  %slot = urem i32 %hash, 100
  %q = getelementptr float, ptr %x, i32 %slot
  %b = load float, ptr %q
  ret float %b
}

!0 = !{i32 0}
