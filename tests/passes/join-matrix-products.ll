declare <2 x float> @__msl_cuda_bfloat_product(i32, i32, <2 x float>)
declare void @use(<2 x float>)

; CHECK-LABEL: @four_become_one
; CHECK: @llvm.nvvm.mma.m16n8k16.row.col.bf16(i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, float %{{.*}}, float %{{.*}}, float %{{.*}}, float %
; CHECK-NOT: mma
; CHECK: fneg
; CHECK: ret
define void @four_become_one(i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1, <2 x float> %c, <2 x float> %d) {
  %p = call <2 x float> @__msl_cuda_bfloat_product(i32 %a0, i32 %b0, <2 x float> %c)
  %q = call <2 x float> @__msl_cuda_bfloat_product(i32 %a1, i32 %b0, <2 x float> %d)
  %r = call <2 x float> @__msl_cuda_bfloat_product(i32 %a2, i32 %b1, <2 x float> %p)
  %negated = fneg <2 x float> %r
  %s = call <2 x float> @__msl_cuda_bfloat_product(i32 %a3, i32 %b1, <2 x float> %q)
  call void @use(<2 x float> %negated)
  call void @use(<2 x float> %s)
  ret void
}

; CHECK-LABEL: @a_sum_that_is_used_between
; CHECK: @llvm.nvvm.mma.m16n8k8.row.col.bf16(i32 %a0, i32 undef, i32 %b,
; CHECK: call void @use
; CHECK: @llvm.nvvm.mma.m16n8k8.row.col.bf16(i32 %a1, i32 undef, i32 %b,
define <2 x float> @a_sum_that_is_used_between(i32 %a0, i32 %a1, i32 %b, <2 x float> %c) {
  %p = call <2 x float> @__msl_cuda_bfloat_product(i32 %a0, i32 %b, <2 x float> %c)
  call void @use(<2 x float> %p)
  %q = call <2 x float> @__msl_cuda_bfloat_product(i32 %a1, i32 %b, <2 x float> %p)
  ret <2 x float> %q
}

; CHECK-LABEL: @one_that_feeds_the_other
; CHECK-COUNT-2: @llvm.nvvm.mma.m16n8k8.row.col.bf16(i32 %a, i32 undef, i32 %b,
define <2 x float> @one_that_feeds_the_other(i32 %a, i32 %b, <2 x float> %c) {
  %p = call <2 x float> @__msl_cuda_bfloat_product(i32 %a, i32 %b, <2 x float> %c)
  %negated = fneg <2 x float> %p
  %q = call <2 x float> @__msl_cuda_bfloat_product(i32 %a, i32 %b, <2 x float> %negated)
  ret <2 x float> %q
}
