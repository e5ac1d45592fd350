declare ptr @__check_part(ptr, i64, i64)

define void @msl.kernel(ptr "check-row"="1" %x, ptr "check-row"="2" %y, i64 %i,
                        i1 %which) {
  %own = alloca [4 x float]

; CHECK: call void @__check_read_const(ptr %x, i64 4, i32 4, i32 1,
; CHECK-NEXT: %value = load
; CHECK: call void @__check_write(ptr %y, i64 4, i32 4, i32 2,
; CHECK: call i32 @__check_atomic(ptr %y, i64 4, i32 3, i32 2,
  %value = load float, ptr %x
  store float %value, ptr %y, align 16
  %old = atomicrmw add ptr %y, i32 1 monotonic, align 4, !check.atomic !2

; CHECK: %last = getelementptr
; CHECK-NEXT: store float 0.000000e+00, ptr %last, align 4, !check.own
  %last = getelementptr float, ptr %own, i64 3
  store float 0.0, ptr %last

; CHECK: [[SAFE:%.*]] = call ptr @__check_within(ptr %any, i64 4, i32 0, ptr %own, i64 8, i32 3,
; CHECK-NEXT: %member = load float, ptr [[SAFE]], align 4, !check.own
  %low = call ptr @__check_part(ptr %own, i64 3, i64 8)
  %any = getelementptr float, ptr %low, i64 %i
  %member = load float, ptr %any

; CHECK: [[ROW:%.*]] = select i1 %which, i32 1, i32 2
; CHECK: call void @__check_hold(ptr %either, i64 4, i32 1, i32 [[ROW]],
; CHECK: call void @__check_copy(ptr %own, i64 4, i32 1, i32 0,
  %either = select i1 %which, ptr %x, ptr %y
  call void @llvm.memcpy(ptr %own, ptr %either, i64 4, i1 false)
  ret void
}

!check.variables = !{!0, !1}
!0 = !{!"x", !"", i64 6, i64 0, i64 1, i64 0, i64 0, i64 0, i64 1}
!1 = !{!"y", !"", i64 5, i64 0, i64 1, i64 0, i64 0, i64 0, i64 2}
!2 = !{i32 3}
