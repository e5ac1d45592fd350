@s = internal addrspace(3) global [64 x i32] undef

declare i32 @__msl_live_lanes() memory(none)
declare i32 @__msl_lane() memory(none)
declare i32 @__msl_agree(i32, i32)
declare void @__msl_step(i32)

; CHECK-LABEL: @msl.kernel(
; CHECK: [[LIVE:%.*]] = call i32 @__msl_live_lanes()
define void @msl.kernel(ptr %out) {
entry:
  %live = call i32 @__msl_live_lanes()
  %lane = call i32 @__msl_lane()
  %s = addrspacecast ptr addrspace(3) @s to ptr
  %own = getelementptr i32, ptr %s, i32 %lane
  %far = getelementptr i32, ptr %own, i32 16

; A lane's own element needs nothing.
; CHECK-NOT: call void
; CHECK: %back = load
  call void @__msl_step(i32 %live)
  store i32 %lane, ptr %own
  call void @__msl_step(i32 %live)
  %back = load i32, ptr %own

; The writers of the other half take no part in the branch, so all wait before it.
; CHECK: call void @__msl_simdgroup_barrier(i32 [[LIVE]], i32 2)
; CHECK-NEXT: %some = call i32 @__msl_agree(
  %is_low = icmp ult i32 %lane, 16
  %choice = zext i1 %is_low to i32
  %some = call i32 @__msl_agree(i32 %live, i32 %choice)
  br i1 %is_low, label %low, label %done

; These lanes read only where none of them writes, until the last load.
; CHECK: low:
; CHECK-NEXT: %other = load
; CHECK-NEXT: store i32 %other, ptr %own
; CHECK-NEXT: call void @__msl_simdgroup_barrier(i32 %some, i32 2)
; CHECK-NEXT: %first = load
low:
  call void @__msl_step(i32 %some)
  %other = load i32, ptr %far
  call void @__msl_step(i32 %some)
  store i32 %other, ptr %own
  call void @__msl_step(i32 %some)
  %first = load i32, ptr %s
  store i32 %first, ptr %out
  br label %done

done:
  store i32 %back, ptr %out
  ret void
}
; CHECK-NOT: @__msl_step
