; CHECK: @0 = private constant float 3.0
; CHECK-NOT: private constant

; CHECK-LABEL: @scale(
; CHECK-NEXT: [[FIRST:%.*]] = load float, ptr @0
; CHECK-NEXT: fmul float %x, [[FIRST]]
; CHECK-NEXT: [[SECOND:%.*]] = load float, ptr @0
; CHECK-NEXT: fadd float %product, [[SECOND]]
; CHECK-NEXT: store i32 7, ptr %out
define float @scale(float %x, ptr %out) {
  %product = fmul float %x, 3.0
  %sum = fadd float %product, 3.0
  store i32 7, ptr %out
  ret float %sum
}
