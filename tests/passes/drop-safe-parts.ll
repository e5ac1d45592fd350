declare ptr @__check_part(ptr, i64, i64)

; CHECK-NOT: %safe = alloca
; CHECK: %past = alloca
; CHECK-NEXT: call ptr @__check_part(ptr %past,
; CHECK: ret i32 7
define i32 @msl.kernel() {
  %safe = alloca i32
  %past = alloca [2 x i32]
  %p = call ptr @__check_part(ptr %safe, i64 1, i64 4)
  store i32 7, ptr %p
  %q = call ptr @__check_part(ptr %past, i64 2, i64 4)
  %next = getelementptr i32, ptr %q, i64 1
  store i32 0, ptr %next
  %value = load i32, ptr %safe
  ret i32 %value
}
