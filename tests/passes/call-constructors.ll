; CHECK-NOT: llvm.global_ctors
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @first, ptr null }, { i32, ptr, ptr } { i32 2, ptr @second, ptr null }]

declare void @first()
declare void @second()

; CHECK-LABEL: @msl.kernel(
; CHECK-NEXT: call void @first()
; CHECK-NEXT: call void @second()
; CHECK-NEXT: ret void
define void @msl.kernel() {
  ret void
}
