; CHECK-NOT: llvm.used
@llvm.used = appending global [1 x ptr] [ptr @method]

; CHECK: define internal i32 @method(ptr %this, ptr byval(i32) align 4 %copy) {
; CHECK-NEXT: load i8, ptr %this, align 1{{$}}
; CHECK-NEXT: add i32 1, 2
define linkonce_odr i32 @method(ptr noalias nonnull align 4 dereferenceable(4) %this, ptr byval(i32) align 4 %copy) "target-cpu"="sm_30" {
  %flag = load i8, ptr %this, !range !0
  %sum = add nsw i32 1, 2
  ret i32 %sum
}

; CHECK: define void @msl.kernel(
; CHECK-NEXT: call i32 @method(ptr %p, ptr byval(i32) %p)
define void @msl.kernel(ptr %p) {
  call i32 @method(ptr noalias dereferenceable(4) %p, ptr byval(i32) %p)
  ret void
}

!0 = !{i8 0, i8 2}
