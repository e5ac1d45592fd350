; CHECK-LABEL: @users(
; CHECK: %start = mul i32 %row, %stride
; CHECK: call void @__check_derive(
; CHECK: call void @__check_product(i32 %row, i32 %stride,
; CHECK: %next = add nsw i32 %start, 1
; CHECK: call void @__check_derive(
; CHECK-NOT: @__check_sum
; CHECK: call void @__check_shift(i32 %next, i32 2,
; CHECK: call void @__check_offset(i64 %offset,
; CHECK-NEXT: %p = getelementptr
; CHECK-NOT: @__check_
; CHECK: ret ptr
define ptr @users(ptr %x, i32 %row, i32 %stride, i16 %small) {
  %start = mul i32 %row, %stride
  %next = add nsw i32 %start, 1
  %scaled = shl i32 %next, 2
  %offset = zext i32 %scaled to i64
  %p = getelementptr float, ptr %x, i64 %offset
  %narrow = zext i16 %small to i64
  %q = getelementptr float, ptr %p, i64 %narrow
  ret ptr %q
}

; CHECK-LABEL: @librarys(
; CHECK-NEXT: mul i32
; CHECK-NEXT: ret i32
define i32 @librarys(i32 %a) "msl-library" {
  %hash = mul i32 %a, %a
  ret i32 %hash
}
