declare i32 @__msl_matrix_load_16(i32, ptr, i64, i32)
declare void @__msl_matrix_store_16(i32, i32, ptr, i64, i32)

; CHECK: @__msl_matrix_load_16(i32 -1, ptr readonly captures(none) %from, i64 8, i32 0) [[READS:#[0-9]+]]
; CHECK: @__msl_matrix_store_16(i32 -1, i32 %pair, ptr captures(none) %to, i64 8, i32 0) [[WRITES:#[0-9]+]]
; CHECK: attributes [[READS]] = {{.*}} memory(argmem: read)
; CHECK: attributes [[WRITES]] = {{.*}} memory(argmem: readwrite)
define void @copy(i32 %lanes, ptr %from, ptr %to) {
  %pair = call i32 @__msl_matrix_load_16(i32 %lanes, ptr %from, i64 8, i32 0)
  call void @__msl_matrix_store_16(i32 %lanes, i32 %pair, ptr %to, i64 8, i32 0)
  ret void
}
