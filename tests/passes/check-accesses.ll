declare void @__check_keep(ptr)
declare void @__check_declare(ptr, ptr)

; CHECK-LABEL: @msl.kernel(
; CHECK-NEXT: %either = alloca [260 x i8]
; CHECK: call void @__check_report(i32 1, i32 8, i64 %{{.*}}, i64 4,
; CHECK-NOT: @__check_keep
define void @msl.kernel(ptr %x, i64 %i, i1 %which) {
  %own = alloca [4 x float]
  %sum = alloca float
  %either = alloca float
  call void @__check_keep(ptr %own)
  call void @__check_declare(ptr %sum, ptr null)

; CHECK: call void @__check_write(ptr %x, i64 4, i32 4,
; CHECK: call void @__check_atomic_update(ptr %x, i64 4, i32 4,
  store float 0.0, ptr %x, align 16
  %old = atomicrmw add ptr %x, i32 1 monotonic, align 4

; CHECK: %last = getelementptr
; CHECK-NEXT: store float 0.000000e+00, ptr %last
  %last = getelementptr float, ptr %own, i64 3
  store float 0.0, ptr %last

; CHECK: [[SAFE:%.*]] = call ptr @__check_within(ptr %any, i64 4, ptr %own, i64 16,
; CHECK-NEXT: %value = load float, ptr [[SAFE]]
  %any = getelementptr float, ptr %own, i64 %i
  %value = load float, ptr %any

; CHECK: call void @__check_write_local(ptr %sum, i64 4)
; CHECK: call void @__check_read_local(ptr %sum, i64 4,
  store float %value, ptr %sum
  %again = load float, ptr %sum

; CHECK: call void @__check_read(ptr %unknown, i64 4, i32 1,
; CHECK: call void @__check_write(ptr %x, i64 4, i32 1,
  %unknown = select i1 %which, ptr %either, ptr %x
  call void @llvm.memcpy(ptr %x, ptr %unknown, i64 4, i1 false)
  ret void
}
