declare <2 x float> @__msl_matrix_product(i32, <2 x float>, <2 x float>, <2 x float>)

; CHECK-LABEL: @floats
; CHECK: ff2bf16x2.rz
; CHECK-COUNT-2: ff2bf16x2.rn
; CHECK: @__msl_cuda_transpose_floats(<2 x float> %b)
; CHECK: @__msl_cuda_bfloat_terms_product(<3 x i32>
define <2 x float> @floats(<2 x float> %a, <2 x float> %b, <2 x float> %c) {
  %d = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %a, <2 x float> %b, <2 x float> %c)
  ret <2 x float> %d
}

; CHECK-LABEL: @beside_halves
; CHECK-COUNT-2: and i32 {{.*}}, -8192
; CHECK: @__msl_cuda_transpose(
; CHECK-NOT: and i32
; CHECK: @__msl_cuda_tf32_terms_product(<4 x i32>
define <2 x float> @beside_halves(<2 x float> %a, <2 x half> %halves, <2 x float> %c) {
  %b = fpext <2 x half> %halves to <2 x float>
  %d = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %a, <2 x float> %b, <2 x float> %c)
  ret <2 x float> %d
}
