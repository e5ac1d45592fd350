declare i32 @__msl_active_lanes()
declare i32 @__msl_ballot(i32, i32)
declare void @__msl_threadgroup_barrier(i32, i32)

; A branch votes, and its join takes the mask from before it.
; CHECK-LABEL: @branch(
; CHECK: [[GIVEN:%.*]] = load i32, ptr @msl.lanes
; CHECK: call i32 @__msl_agree(
; CHECK: br i1 %c, label %then, label %join
; CHECK-NOT: @__msl_agree
; CHECK-NOT: @__msl_rejoin
define void @branch(i1 %c) {
  br i1 %c, label %then, label %join
then:
  %a = call i32 @__msl_active_lanes()
  call i32 @__msl_ballot(i32 %a, i32 1)
  br label %join
join:
  %b = call i32 @__msl_active_lanes()
  call i32 @__msl_ballot(i32 %b, i32 1)
  ret void
}

; Lanes that return from inside a branch vote before they go.
; CHECK-LABEL: @nested_return(
; CHECK: gather:
; CHECK: call i32 @__msl_agree(
; CHECK: br i1 {{.*}}, label %rest, label %bypass
define void @nested_return(i1 %c, i1 %d) {
  br i1 %c, label %inner, label %rest
inner:
  br i1 %d, label %end, label %rest
rest:
  %a = call i32 @__msl_active_lanes()
  call i32 @__msl_ballot(i32 %a, i32 1)
  br label %end
end:
  ret void
}

; CHECK-LABEL: @barrier_for_some(
; CHECK: join:
; CHECK: call void @__msl_rejoin(
define void @barrier_for_some(i1 %c) {
  br i1 %c, label %then, label %join
then:
  %a = call i32 @__msl_active_lanes()
  call void @__msl_threadgroup_barrier(i32 %a, i32 2)
  br label %join
join:
  ret void
}

; The block that ends in a break has the mask of its own turn.
; CHECK-LABEL: @msl.kernel(
; CHECK: call i32 @__msl_live_lanes()
; CHECK: header:
; CHECK: call i32 @__msl_agree(
; CHECK: leave:
; CHECK: store i32 {{.*}}, ptr @msl.lanes
; CHECK-NEXT: call void @branch(
; CHECK: header.latch:
define void @msl.kernel(i1 %c) {
  br label %header
header:
  br i1 %c, label %leave, label %step
leave:
  call void @branch(i1 %c)
  br label %end
step:
  br label %header
end:
  ret void
}
