; CHECK-LABEL: @sum(
; CHECK: shl <2 x i32> {{.*}}, splat (i32 16)
; CHECK: shl <2 x i32> {{.*}}, splat (i32 16)
; CHECK: [[WIDE:%.*]] = fadd <2 x float>
; CHECK: add <2 x i32> {{.*}}, splat (i32 32767)
; CHECK: fcmp uno <2 x float> [[WIDE]], [[WIDE]]
; CHECK: [[SUM:%.*]] = bitcast <2 x i16> {{.*}} to <2 x bfloat>
; CHECK-NEXT: ret <2 x bfloat> [[SUM]]
define <2 x bfloat> @sum(<2 x bfloat> %a, <2 x bfloat> %b) {
  %sum = fadd <2 x bfloat> %a, %b
  ret <2 x bfloat> %sum
}

; A double is rounded to an odd float first, so that it is not rounded twice.
; CHECK-LABEL: @from_double(
; CHECK: fptrunc double %x to float
; CHECK: or i32 {{.*}}, 1{{$}}
; CHECK: fcmp one double
; CHECK-NOT: fptrunc
define bfloat @from_double(double %x) {
  %narrow = fptrunc double %x to bfloat
  ret bfloat %narrow
}

; CHECK-LABEL: @to_integer(
; CHECK: call i32 @llvm.fptosi.sat.i32.f32(
define i32 @to_integer(bfloat %x) {
  %n = call i32 @llvm.fptosi.sat.i32.bf16(bfloat %x)
  ret i32 %n
}

; CHECK-LABEL: @moves(
; CHECK-NEXT: load bfloat
; CHECK-NEXT: select i1 %c, bfloat
define bfloat @moves(ptr %p, i1 %c, bfloat %x) {
  %loaded = load bfloat, ptr %p
  %chosen = select i1 %c, bfloat %loaded, bfloat %x
  ret bfloat %chosen
}
