declare i32 @__msl_matrix_load_16(i32, ptr, i64, i32)
declare <2 x float> @__msl_matrix_product(i32, <2 x float>, <2 x float>, <2 x float>)

; CHECK-LABEL: @from_memory
; CHECK: [[TURNED:%.*]] = call i32 @__msl_matrix_load_16(i32 -1, ptr %p, i64 8, i32 1)
; CHECK: [[LEFT:%.*]] = bitcast <2 x bfloat> %left to i32
; CHECK: @__msl_cuda_bfloat_product(i32 [[LEFT]], i32 [[TURNED]], <2 x float> %c)
define <2 x float> @from_memory(<2 x bfloat> %left, ptr %p, <2 x float> %c) {
  %word = call i32 @__msl_matrix_load_16(i32 -1, ptr %p, i64 8, i32 0)
  %right = bitcast i32 %word to <2 x bfloat>
  %a = fpext <2 x bfloat> %left to <2 x float>
  %b = fpext <2 x bfloat> %right to <2 x float>
  %d = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %a, <2 x float> %b, <2 x float> %c)
  ret <2 x float> %d
}

; CHECK-LABEL: @through_a_loop
; CHECK: phi <2 x half> [ splat (half 0xH3800), %start ], [ [[NEXT:%.*]], %loop ]
; CHECK: call i32 @__msl_cuda_transpose
; CHECK: @__msl_cuda_half_product
; CHECK: [[NEXT]] = insertelement <2 x half> {{.*}}, half %x, i32 1
define void @through_a_loop(half %x, i1 %more) {
start:
  br label %loop
loop:
  %a = phi <2 x float> [<float 0.5, float 0.5>, %start], [%next, %loop]
  %d = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %a, <2 x float> %a, <2 x float> zeroinitializer)
  %wide = fpext half %x to float
  %next = insertelement <2 x float> %a, float %wide, i32 1
  br i1 %more, label %loop, label %end
end:
  ret void
}

; CHECK-LABEL: @would_lose_bits
; CHECK-COUNT-3: call <2 x float> @__msl_matrix_product
define void @would_lose_bits(<2 x half> %h, <2 x bfloat> %g, <2 x float> %c) {
  %a = fpext <2 x half> %h to <2 x float>
  %b = fpext <2 x bfloat> %g to <2 x float>
  %mixed = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %a, <2 x float> %b, <2 x float> %c)
  %float = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %a, <2 x float> %c, <2 x float> %c)
  %large = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %a, <2 x float> <float 1.0, float 2049.0>, <2 x float> %c)
  ret void
}
