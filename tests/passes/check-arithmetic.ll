declare <2 x i32> @__check_signed.2x32(<2 x i32>)

; CHECK-LABEL: @sums(
; CHECK: @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
; CHECK: call void @__check_report(i32 %{{.*}}, i32 0, i64 %{{.*}}, i64 %{{.*}}, i32 43,
; CHECK-NEXT: %signed = add i32 %a, %b
; CHECK-NEXT: %unsigned = add i32 %signed, %b
define i32 @sums(i32 %a, i32 %b) {
  %signed = add nsw i32 %a, %b
  %unsigned = add i32 %signed, %b
  ret i32 %unsigned
}

; CHECK-LABEL: @librarys(
; CHECK-NEXT: %own = mul i32 %a, %a
; CHECK-COUNT-2: call { i32, i1 } @llvm.smul.with.overflow.i32
; CHECK: %users = mul <2 x i32> %v, %v
define <2 x i32> @librarys(i32 %a, <2 x i32> %v) "msl-library" {
  %own = mul nsw i32 %a, %a
  %marked = call <2 x i32> @__check_signed.2x32(<2 x i32> %v)
  %users = mul <2 x i32> %v, %marked
  ret <2 x i32> %users
}

; CHECK-LABEL: @quotients(
; CHECK-NEXT: %third = sdiv i32 %a, 3
; CHECK: icmp eq i32 %b, 0
; CHECK: icmp eq i32 %b, -1
; CHECK: icmp eq i32 %third, -2147483648
; CHECK: %rest = srem
define i32 @quotients(i32 %a, i32 %b) {
  %third = sdiv i32 %a, 3
  %rest = srem i32 %third, %b
  ret i32 %rest
}

; CHECK-LABEL: @conversion(
; CHECK-DAG: fcmp oge double %{{.*}}, 2.560000e+02
; CHECK-DAG: fcmp ole double %{{.*}}, -1.000000e+00
; CHECK: call void @__check_report(i32 %{{.*}}, i32 2,
define i8 @conversion(float %f) {
  %byte = fptoui float %f to i8
  ret i8 %byte
}

; CHECK-LABEL: @narrowing(
; CHECK: fcmp oge float %{{.*}}, 6.552000e+04
; CHECK: call void @__check_report(i32 %{{.*}}, i32 3,
define half @narrowing(float %f) {
  %small = fptrunc float %f to half
  ret half %small
}
