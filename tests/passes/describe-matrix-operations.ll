declare i32 @__msl_matrix_load_16(i32, ptr, i64, i32)
declare void @__msl_matrix_store_16(i32, i32, ptr, i64, i32)
declare <2 x float> @__msl_matrix_product(i32, <2 x float>, <2 x float>, <2 x float>)

; CHECK: @__msl_matrix_load_16(i32 -1, ptr readonly captures(none) %from, i64 8, i32 0) [[ORDERS:#[0-9]+]]
; CHECK: @__msl_matrix_store_16(i32 -1, i32 %pair, ptr captures(none) %to, i64 8, i32 0) [[ORDERS]]
; CHECK: @__msl_matrix_product(i32 -1, {{.*}}) [[PURE:#[0-9]+]]
; CHECK: attributes [[ORDERS]] = { nounwind willreturn }
; CHECK: attributes [[PURE]] = {{.*}} memory(none)
define void @copy(i32 %lanes, ptr %from, ptr %to, <2 x float> %x) {
  %pair = call i32 @__msl_matrix_load_16(i32 %lanes, ptr %from, i64 8, i32 0)
  call void @__msl_matrix_store_16(i32 %lanes, i32 %pair, ptr %to, i64 8, i32 0)
  call <2 x float> @__msl_matrix_product(i32 %lanes, <2 x float> %x, <2 x float> %x, <2 x float> %x)
  ret void
}
