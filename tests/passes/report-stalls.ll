declare i32 @__msl_live_lanes()
declare i32 @__msl_agree(i32, i32)
declare i64 @__msl_spin(i64)
declare i32 @__msl_matrix_load_16(i32, ptr, i64, i32)

; CHECK-LABEL: @msl.kernel(
define void @msl.kernel(ptr %tile) {
  ; CHECK: [[WAITED:%.*]] = call i64 @__msl_cuda_spin(i64 0, i64 {{[1-9]}}
  ; CHECK-NEXT: store i64 [[WAITED]]
  %waited = call i64 @__msl_spin(i64 0)
  store i64 %waited, ptr %tile

  ; CHECK-NOT: @__msl_cuda_require_all
  ; CHECK: %some = call
  %live = call i32 @__msl_live_lanes()
  %whole = call i32 @__msl_matrix_load_16(i32 %live, ptr %tile, i64 8, i32 0)
  %some = call i32 @__msl_agree(i32 %live, i32 %whole)

  ; One test serves all that follows it.
  ; CHECK-NEXT: call void @__msl_cuda_require_all(i32 %some, i64 {{[1-9]}}
  ; CHECK-NEXT: %first = call
  ; CHECK-NEXT: %second = call
  %first = call i32 @__msl_matrix_load_16(i32 %some, ptr %tile, i64 8, i32 0)
  %second = call i32 @__msl_matrix_load_16(i32 %some, ptr %tile, i64 8, i32 0)
  ret void
}
