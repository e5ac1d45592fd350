; CHECK-LABEL: @shift(
; CHECK-NEXT: [[COUNT:%.*]] = and <2 x i8> %n, splat (i8 7)
; CHECK-NEXT: shl <2 x i8> %a, [[COUNT]]
define <2 x i8> @shift(<2 x i8> %a, <2 x i8> %n) {
  %r = shl <2 x i8> %a, %n
  ret <2 x i8> %r
}

; CHECK-LABEL: @quotient(
; CHECK-DAG: icmp eq i32 {{.*}}, 0
; CHECK-DAG: icmp eq i32 {{.*}}, -1
; CHECK-DAG: icmp eq i32 %a, -2147483648
; CHECK: [[SAFE:%.*]] = select i1 {{.*}}, i32 1, i32
; CHECK-NEXT: sdiv i32 %a, [[SAFE]]
define i32 @quotient(i32 %a, i32 %b) {
  %r = sdiv i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @by_constant(
; CHECK-NEXT: srem i32 %a, 7
define i32 @by_constant(i32 %a) {
  %r = srem i32 %a, 7
  ret i32 %r
}

; CHECK-LABEL: @conversion(
; CHECK-NEXT: call i8 @llvm.fptoui.sat.i8.f32(float %x)
define i8 @conversion(float %x) {
  %r = fptoui float %x to i8
  ret i8 %r
}
