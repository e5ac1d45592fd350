; CHECK-LABEL: @component(
; CHECK-NEXT: [[AT:%.*]] = getelementptr float, ptr %p, i64 2
; CHECK-NEXT: store float %x, ptr [[AT]], align 8
; CHECK-NEXT: ret void
define void @component(ptr %p, float %x) {
  %old = load <4 x float>, ptr %p, align 16
  %new = insertelement <4 x float> %old, float %x, i32 2
  store <4 x float> %new, ptr %p, align 16
  ret void
}

; CHECK-LABEL: @swizzle(
; CHECK-NOT: load
; CHECK-COUNT-2: store float
; CHECK-NOT: store
define void @swizzle(ptr %p, <4 x float> %given) {
  %old = load <4 x float>, ptr %p, align 16
  %new = shufflevector <4 x float> %old, <4 x float> %given, <4 x i32> <i32 5, i32 1, i32 2, i32 4>
  store <4 x float> %new, ptr %p, align 16
  ret void
}

; CHECK-LABEL: @rotation(
; CHECK: store <2 x float>
define void @rotation(ptr %p) {
  %old = load <2 x float>, ptr %p
  %new = shufflevector <2 x float> %old, <2 x float> poison, <2 x i32> <i32 1, i32 0>
  store <2 x float> %new, ptr %p
  ret void
}

; CHECK-LABEL: @read(
; CHECK: load half, ptr {{.*}}, align 2
define half @read(ptr %p, i32 %index) {
  %whole = load <4 x half>, ptr %p, align 8
  %part = extractelement <4 x half> %whole, i32 %index
  ret half %part
}

; CHECK-LABEL: @read_before_a_write(
; CHECK-NEXT: load <4 x half>
define half @read_before_a_write(ptr %p) {
  %whole = load <4 x half>, ptr %p
  store half 1.0, ptr %p
  %part = extractelement <4 x half> %whole, i32 0
  ret half %part
}
