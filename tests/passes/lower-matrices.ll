; CHECK-LABEL: define void @msl.kernel
; CHECK: call i32 @__msl_lane()
; CHECK: call void @__msl_simdgroup_barrier
; CHECK-COUNT-2: load float
; CHECK: call void @__msl_simdgroup_barrier
; CHECK: call { float, float } @__cpu_lane_product(
; CHECK-COUNT-2: store float
; CHECK-NOT: call {{.*}}@__msl_matrix
define void @msl.kernel(ptr %p, i64 %pitch) {
  %a = call <2 x float> @__msl_matrix_load_32(i32 -1, ptr %p, i64 %pitch, i32 0)
  %d = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %a, <2 x float> %a, <2 x float> %a)
  call void @__msl_matrix_store_32(i32 -1, <2 x float> %d, ptr %p, i64 8, i32 1)
  ret void
}

declare <2 x float> @__msl_matrix_load_32(i32, ptr, i64, i32)
declare <2 x float> @__msl_matrix_product(i32, <2 x float>, <2 x float>, <2 x float>)
declare void @__msl_matrix_store_32(i32, <2 x float>, ptr, i64, i32)
