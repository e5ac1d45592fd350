; CHECK: call i32 @llvm.nvvm.f2i.rz(float %x)
; CHECK-COUNT-2: call i32 @llvm.nvvm.f2ui.rz
; CHECK: %short = call i16 @llvm.fptosi.sat.i16.f32
; CHECK: %from_double = call i32 @llvm.fptosi.sat.i32.f64
define void @conversions(float %x, <2 x half> %pair, double %wide) {
  %int = call i32 @llvm.fptosi.sat.i32.f32(float %x)
  %uints = call <2 x i32> @llvm.fptoui.sat.v2i32.v2f16(<2 x half> %pair)
  %short = call i16 @llvm.fptosi.sat.i16.f32(float %x)
  %from_double = call i32 @llvm.fptosi.sat.i32.f64(double %wide)
  ret void
}

; CHECK-LABEL: @used_twice
; CHECK: @llvm.nvvm.ff2bf16x2.rn(float %x, float %x)
; CHECK-NOT: fptrunc
define bfloat @used_twice(float %x, ptr %out) {
  %rounded = fptrunc float %x to bfloat
  store bfloat %rounded, ptr %out
  ret bfloat %rounded
}
