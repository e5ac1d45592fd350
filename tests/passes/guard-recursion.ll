; CHECK-LABEL: define void @msl.kernel
; CHECK: [[FLOOR:%.*]] = alloca i64
; CHECK: [[LOWEST:%.*]] = sub i64 %{{.*}}, 4096
; CHECK: store i64 [[LOWEST]], ptr [[FLOOR]]
; CHECK: call i32 @down(i32 9, ptr [[FLOOR]])
define void @msl.kernel(ptr %y) {
  %result = call i32 @down(i32 9)
  store i32 %result, ptr %y
  ret void
}

; CHECK: define internal i32 @down(i32 [[N:%.*]], ptr [[GIVEN:%.*]])
; CHECK: load i64, ptr [[GIVEN]]
; CHECK: icmp ult i64
; CHECK: store i64 -1, ptr [[GIVEN]]
; CHECK-NEXT: call void @__msl_fault(i64 {{.*}}, i64 0, i64 4096)
; CHECK-NEXT: ret i32 0
; CHECK: call i32 @down(i32 [[N]], ptr [[GIVEN]])
define internal i32 @down(i32 %n) {
  %inner = call i32 @down(i32 %n)
  %sum = add i32 %inner, %n
  ret i32 %sum
}
