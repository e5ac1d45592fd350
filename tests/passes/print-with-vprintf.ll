declare void @__msl_print(i32, ptr, ...)

; CHECK: [[VALUES:%.*]] = alloca [{{[0-9]}} x i64]
; CHECK: store i64 %n
; CHECK: [[SECOND:%.*]] = getelementptr i64, ptr [[VALUES]], i64 1
; CHECK-NEXT: store double %f, ptr [[SECOND]]
; CHECK-NEXT: call i32 @vprintf(ptr %format, ptr [[VALUES]])
define void @msl_print(ptr %format, i64 %n, double %f) {
  call void (i32, ptr, ...) @__msl_print(i32 2, ptr %format, i64 %n, double %f)
  ret void
}
