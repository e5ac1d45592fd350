; CHECK: [[LANE:%.*]] = call range(i32 0, 32) i32 @__cpu_vector_lane()
; CHECK: [[FIRST:%.*]] = call i64 @__msl_built_in(i32 0, i32 0)
; CHECK-NEXT: [[WORD:%.*]] = trunc i64 [[FIRST]] to i32
; CHECK-NEXT: [[START:%.*]] = and i32 [[WORD]], -32
; CHECK-NEXT: [[X:%.*]] = add i32 [[START]], [[LANE]]
; CHECK-NEXT: [[WIDE:%.*]] = zext i32 [[X]] to i64
; CHECK: store i64 [[WIDE]], ptr %out
define void @msl.kernel(ptr %out) {
  %x = call i64 @__msl_built_in(i32 0, i32 0)
  store i64 %x, ptr %out
  ret void
}

declare i64 @__msl_built_in(i32, i32)
