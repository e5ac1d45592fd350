; CHECK: and i32 {{.*}}, 7
; CHECK-COUNT-2: load <2 x i32>, {{.*}} align 8
; CHECK-COUNT-2: @llvm.fshr.i32
; CHECK-NOT: load i
define ptx_kernel void @k(ptr noalias readonly %a) {
  %at0 = getelementptr i8, ptr %a, i64 0
  %x0 = load i8, ptr %at0, align 1
  %at1 = getelementptr i8, ptr %a, i64 1
  %x1 = load i8, ptr %at1, align 1
  %at2 = getelementptr i8, ptr %a, i64 2
  %x2 = load i16, ptr %at2, align 1
  %at3 = getelementptr i8, ptr %a, i64 4
  %x3 = load i16, ptr %at3, align 1
  %at4 = getelementptr i8, ptr %a, i64 6
  %x4 = load i16, ptr %at4, align 1
  ret void
}
