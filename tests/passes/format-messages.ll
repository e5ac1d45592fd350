@text = constant [14 x i8] c"at %v2u, %.1f\00"
declare void @__msl_print(i32, ptr, ...)

; CHECK: @format = {{.*}} c"at %llu,%llu, %.1f\0A\00"
; CHECK: call void @msl_print(i64 %{{.*}}, i64 %{{.*}}, double %f)
; CHECK: define internal void @msl_print(i64 %0, i64 %1, double %2)
; CHECK-NEXT: call void (i32, ptr, ...) @__msl_print(i32 2, ptr @format, i64 %0,
define void @msl.kernel(<2 x i32> %p, double %f) {
  call void (i32, ptr, ...) @__msl_print(i32 3, ptr @text, <2 x i32> %p, double %f)
  ret void
}
