@tile = internal addrspace(3) global [8 x float] undef

; CHECK-LABEL: define void @msl.kernel
; CHECK-DAG: [[SIZE:%.*]] = call i64 @__msl_array_size(i32 1)
; CHECK: [[READ:%.*]] = call ptr @__msl_guard(ptr %from, ptr %{{.*}}, i64 [[SIZE]], i64 4,
; CHECK-NEXT: load float, ptr [[READ]]
; An index that is known to be small needs none.
; CHECK-NOT: @__msl_guard
; CHECK: store float %value, ptr %slot
; A pointer that is chosen brings its bounds along.
; CHECK: [[CHOSEN:%.*]] = select i1 %is_zero, i64 %{{.*}}, i64 [[SIZE]]
; CHECK: call ptr @__msl_guard(ptr %either, ptr %{{.*}}, i64 [[CHOSEN]], i64 4,
define void @msl.kernel(ptr %y, ptr %x) {
  %i = call i64 @__msl_built_in(i32 0, i32 0)
  %from = getelementptr float, ptr %x, i64 %i
  %value = load float, ptr %from
  %small = and i64 %i, 7
  %slot = getelementptr float, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %small
  store float %value, ptr %slot
  %is_zero = icmp eq i64 %i, 0
  %either = select i1 %is_zero, ptr %y, ptr %x
  store float %value, ptr %either
  ret void
}

declare i64 @__msl_built_in(i32, i32)
