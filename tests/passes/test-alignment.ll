; CHECK-LABEL: @k(
; CHECK: %proved = load <4 x float>, ptr %round, align 16
; CHECK: %pair = load <2 x float>, ptr %any, align 4
; CHECK: and i32 {{.*}}, 15
; CHECK: store <4 x float> %proved, ptr %any, align 16
; CHECK: store <4 x float> %proved, ptr %any, align 4
; CHECK: memcpy{{.*}}(ptr align 4 %any, ptr align 16 %round
define ptx_kernel void @k(ptr align 16 %a, i64 %i) {
  %round = getelementptr <4 x float>, ptr %a, i64 %i
  %any = getelementptr float, ptr %a, i64 %i
  %proved = load <4 x float>, ptr %round, align 16
  %pair = load <2 x float>, ptr %any, align 8
  store <4 x float> %proved, ptr %any, align 16
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %any, ptr align 16 %round, i64 999, i1 false)
  ret void
}
