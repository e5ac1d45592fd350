@sum = private constant [10 x i8] c"local:sum\00"
@own = private constant [10 x i8] c"local:own\00"
@other = private constant [6 x i8] c"other\00"
@no_value = private constant {i64, i64, i64, i64} {i64 4, i64 4, i64 0, i64 1}
@array = private constant {i64, i64, i64, i64} {i64 16, i64 4, i64 0, i64 0}

; CHECK: @__check_text = {{.*}} c"sum\00"
; CHECK: @__check_local = {{.*}} { ptr @__check_text, i64 4, i64 4, i32 0, ptr null }
; CHECK: call void @__check_declare(ptr %sum, ptr @__check_local)
; CHECK-NEXT: call void @__check_keep(ptr %own)
; CHECK-NEXT: call void @llvm.var.annotation
define void @locals() {
  %sum = alloca float
  %own = alloca [4 x float]
  call void @llvm.var.annotation(ptr %sum, ptr @sum, ptr null, i32 1, ptr @no_value)
  call void @llvm.var.annotation(ptr %own, ptr @own, ptr null, i32 2, ptr @array)
  call void @llvm.var.annotation(ptr %own, ptr @other, ptr null, i32 2, ptr null)
  ret void
}
