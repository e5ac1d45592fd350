declare i32 @__msl_live_lanes() memory(none)
declare i64 @__msl_built_in(i32, i32) memory(none)
declare i32 @__msl_agree(i32, i32)
declare i32 @__msl_ballot(i32, i32)
declare i32 @__msl_shuffle(i32, i32, i32)
declare i32 @__msl_reduce_int(i32, i32, i32, i32)
declare void @__msl_rejoin(i32)
declare void @__msl_threadgroup_barrier(i32, i32)

; CHECK-LABEL: @msl.kernel(
; CHECK: [[LIVE:%.*]] = call i32 @__msl_live_lanes()
define void @msl.kernel(ptr readonly %constants, ptr %state) {
entry:
  %live = call i32 @__msl_live_lanes()
  br label %loop

; A loop over a constant's count keeps all lanes.
; CHECK: loop:
; CHECK-NOT: @__msl_agree
; CHECK: @__msl_threadgroup_barrier(i32 [[LIVE]],
; CHECK-NOT: @__msl_rejoin
loop:
  %lanes = phi i32 [ %live, %entry ], [ %staying, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %count = load i32, ptr %constants
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  %choice = zext i1 %more to i32
  %staying = call i32 @__msl_agree(i32 %lanes, i32 %choice)
  call void @__msl_threadgroup_barrier(i32 %lanes, i32 2)
  br i1 %more, label %loop, label %after

; CHECK: %by_lane = call i32 @__msl_agree(i32 [[LIVE]], i32 %lane)
; CHECK: %by_state = call i32 @__msl_agree(i32 %by_lane, i32 %flag)
; CHECK-NOT: %unused
; A ballot of all lanes is the same in each, and one of some lanes is not.
; CHECK: %of_all = call i32 @__msl_ballot(i32 [[LIVE]], i32 %lane)
; CHECK-NEXT: %of_some = call i32 @__msl_ballot(i32 %by_state, i32 1)
; CHECK-NEXT: %by_some = call i32 @__msl_agree(i32 [[LIVE]], i32 %of_some)
after:
  call void @__msl_rejoin(i32 %live)
  %wide = call i64 @__msl_built_in(i32 10, i32 0)
  %lane = trunc i64 %wide to i32
  %by_lane = call i32 @__msl_agree(i32 %live, i32 %lane)
  %flag = load i32, ptr %state
  %by_state = call i32 @__msl_agree(i32 %by_lane, i32 %flag)
  %unused = call i32 @__msl_agree(i32 %by_state, i32 %lane)
  %of_all = call i32 @__msl_ballot(i32 %live, i32 %lane)
  %by_all = call i32 @__msl_agree(i32 %live, i32 %of_all)
  %of_some = call i32 @__msl_ballot(i32 %by_state, i32 1)
  %by_some = call i32 @__msl_agree(i32 %by_all, i32 %of_some)
  call i32 @__msl_ballot(i32 %by_some, i32 1)

; So is a sum over the SIMD group, and the word of one lane; not a quad's sum.
; CHECK: %of_quad = call
; CHECK-NEXT: %by_quad = call i32 @__msl_agree(i32 [[LIVE]], i32 %of_quad)
  %sum = call i32 @__msl_reduce_int(i32 %live, i32 0, i32 32, i32 %lane)
  %word = call i32 @__msl_shuffle(i32 %live, i32 %lane, i32 %sum)
  %of_quad = call i32 @__msl_reduce_int(i32 %live, i32 0, i32 4, i32 %lane)
  %by_word = call i32 @__msl_agree(i32 %live, i32 %word)
  %by_quad = call i32 @__msl_agree(i32 %by_word, i32 %of_quad)
  call i32 @__msl_ballot(i32 %by_quad, i32 1)
  ret void
}
