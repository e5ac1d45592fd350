; The uniform branch and load stay scalar. Pairs are loaded whole and parted.
; CHECK-LABEL: define void @msl.kernel
; CHECK: load i32, ptr %flag
; CHECK: br i1 %is_on
; CHECK: load <4 x i32>
; CHECK: shufflevector
; CHECK: fadd <8 x float>
; CHECK: fcmp ogt <8 x float>

; The store is skipped with no lane, plain with all, and else masked.
; CHECK: icmp ne i32 {{.*}}, 0
; CHECK: icmp eq i32 {{.*}}, 255
; CHECK-DAG: store <8 x i32>
; CHECK-DAG: @llvm.masked.store.v8f32
define void @msl.kernel(ptr %out, ptr %in, ptr %flag) {
entry:
  %word = load i32, ptr %flag
  %is_on = icmp sgt i32 %word, 5
  br i1 %is_on, label %sum, label %end
sum:
  %lane = call i32 @__cpu_vector_lane()
  %i = zext i32 %lane to i64
  %pair_offset = shl i64 %i, 3
  %first = getelementptr i8, ptr %in, i64 %pair_offset
  %second = getelementptr i8, ptr %first, i64 4
  %a = load float, ptr %first
  %b = load float, ptr %second
  %total = fadd float %a, %b
  %is_positive = fcmp ogt float %total, 0.0
  br i1 %is_positive, label %keep, label %end
keep:
  %offset = shl i64 %i, 2
  %place = getelementptr i8, ptr %out, i64 %offset
  store float %total, ptr %place
  br label %end
end:
  ret void
}

declare i32 @__cpu_vector_lane() memory(none)
