; CHECK-LABEL: @some(
; CHECK-NOT: load <4 x float>
; CHECK: load <1 x float>, ptr %{{.*}}, align 16
; CHECK: [[ZW:%.*]] = getelementptr float, ptr %p, i64 2
; CHECK-NEXT: load <2 x float>, ptr [[ZW]], align 8
; CHECK-NOT: load
define <3 x float> @some(ptr %p) {
  %v = load <4 x float>, ptr %p, align 16
  %wxz = shufflevector <4 x float> %v, <4 x float> poison, <3 x i32> <i32 3, i32 0, i32 2>
  ret <3 x float> %wxz
}

; CHECK-LABEL: @all(
; CHECK-NEXT: %v = load <2 x float>, ptr %p
define <2 x float> @all(ptr %p) {
  %v = load <2 x float>, ptr %p
  %yx = shufflevector <2 x float> %v, <2 x float> poison, <2 x i32> <i32 1, i32 0>
  ret <2 x float> %yx
}
