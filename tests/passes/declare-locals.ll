@sum = private constant [8 x i8] c"local:1\00"
@rows = private constant [8 x i8] c"local:2\00"
@gappy = private constant [8 x i8] c"local:3\00"
@other = private constant [6 x i8] c"other\00"

; CHECK: [[SUM:%.*]] = call i8 @__check_undefined(i32 1)
; CHECK: call void @llvm.memset.p0.i64(ptr %{{.*}}, i8 [[SUM]], i64 4,
; CHECK-NEXT: call void @__check_declare(ptr %rows, i32 2)
; CHECK: [[GAPPY:%.*]] = call i8 @__check_undefined(i32 3)
; CHECK: call void @llvm.memset.p0.i64(ptr %{{.*}}, i8 [[GAPPY]], i64 1,
; CHECK: call void @llvm.memset.p0.i64(ptr %{{.*}}, i8 0, i64 1,
; CHECK: call void @llvm.memset.p0.i64(ptr %{{.*}}, i8 [[GAPPY]], i64 2,
; CHECK-NEXT: call void @llvm.var.annotation
define void @locals() {
  %sum = alloca float
  %rows = alloca [4 x float]
  %gappy = alloca {i8, i16}
  call void @llvm.var.annotation(ptr %sum, ptr @sum, ptr null, i32 1, ptr null)
  call void @llvm.var.annotation(ptr %rows, ptr @rows, ptr null, i32 2, ptr null)
  call void @llvm.var.annotation(ptr %gappy, ptr @gappy, ptr null, i32 2, ptr null)
  call void @llvm.var.annotation(ptr %rows, ptr @other, ptr null, i32 2, ptr null)
  ret void
}

!check.variables = !{!0, !1, !2}
!0 = !{!"sum", !"", i64 0, i64 4, i64 4, i64 0, i64 0, i64 0, i64 0}
!1 = !{!"rows", !"", i64 0, i64 16, i64 4, i64 0, i64 0, i64 0, i64 0}
!2 = !{!"gappy", !"\FF\00\FF\FF", i64 0, i64 4, i64 4, i64 0, i64 0, i64 0, i64 0}
