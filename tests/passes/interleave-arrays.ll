; CHECK: %own = alloca [1024 x i8], {{.*}}!msl.interleaved
; CHECK: mul i64 {{.*}}, 4
; CHECK: %seen = alloca [1024 x i8]
; CHECK-NOT: !msl.interleaved
; CHECK: mul i64 {{.*}}, 32
; CHECK: mul i64 %offset, 32
define void @msl.kernel(i64 %i) {
  %own = alloca [8 x float]
  %seen = alloca [8 x float]
  %offset = shl i64 %i, 2
  %element = getelementptr i8, ptr %own, i64 %offset
  store float 1.0, ptr %element
  call void @use(ptr %seen)
  ret void
}

declare void @use(ptr)
