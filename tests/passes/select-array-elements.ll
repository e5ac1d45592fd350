; CHECK-NOT: alloca
; CHECK: and i32 {{.*}}, 1
; CHECK: [[CHOSEN:%.*]] = select i1 {{.*}}, float %y, float %x
; CHECK: store float [[CHOSEN]], ptr %out
define ptx_kernel void @k(ptr %out, float %x, float %y, i64 %i) {
  %pair = alloca [2 x float]
  %second = getelementptr i8, ptr %pair, i64 4
  store float %x, ptr %pair
  store float %y, ptr %second
  %at = getelementptr float, ptr %pair, i64 %i
  %chosen = load float, ptr %at
  store float %chosen, ptr %out
  ret void
}
