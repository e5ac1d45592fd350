; CHECK-LABEL: @low_bits
; CHECK: [[COPY:%.*]] = call i32 asm "mov.b32 $0, $1;", "=r,r"(i32 %low)
; CHECK: ret i32 [[COPY]]
define i32 @low_bits(double %x) {
  %bits = bitcast double %x to i64
  %low = trunc i64 %bits to i32
  ret i32 %low
}

; CHECK-LABEL: @stores
; CHECK: [[SHORT:%.*]] = call i16 asm "mov.b16 $0, $1;", "=h,h"(i16 %low)
; CHECK: store i16 [[SHORT]]
; CHECK: call i32 asm
; CHECK: store float %{{[0-9]+}}, ptr %out, align 2
; CHECK-NEXT: store float %x, ptr %out, align 4
define void @stores(float %x, ptr %out) {
  %bits = bitcast float %x to i32
  %low = trunc i32 %bits to i16
  store i16 %low, ptr %out
  store float %x, ptr %out, align 2
  store float %x, ptr %out, align 4
  ret void
}

declare void @take({i16, i64})

; CHECK-LABEL: @members
; CHECK: call i16 asm "mov.b16 $0, $1;"
; CHECK: call i64 asm
; CHECK: call void @take
define void @members({i16, i64} %pair) {
  call void @take({i16, i64} %pair)
  ret void
}
