; CHECK-LABEL: @shorts(
; CHECK-COUNT-2: add i16
; CHECK-COUNT-2: call i16 @llvm.umin.i16(
; CHECK-COUNT-2: call i16 @llvm.abs.i16(i16 {{.*}}, i1 false)
; CHECK: xor <2 x i16>
define <2 x i16> @shorts(<2 x i16> %a, <2 x i16> %b) {
  %sum = add <2 x i16> %a, <i16 0, i16 1>
  %least = call <2 x i16> @llvm.umin.v2i16(<2 x i16> %sum, <2 x i16> %b)
  %size = call <2 x i16> @llvm.abs.v2i16(<2 x i16> %least, i1 false)
  %bits = xor <2 x i16> %size, %a
  ret <2 x i16> %bits
}

; CHECK-LABEL: @bytes(
; CHECK-COUNT-3: sub i8
define <3 x i8> @bytes(<3 x i8> %a, <3 x i8> %b) {
  %difference = sub <3 x i8> %a, %b
  ret <3 x i8> %difference
}

; CHECK-LABEL: @halves(
; CHECK: fadd <2 x half>
define <2 x half> @halves(<2 x half> %a, <2 x half> %b) {
  %sum = fadd <2 x half> %a, %b
  ret <2 x half> %sum
}
