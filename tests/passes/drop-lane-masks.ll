; CHECK-LABEL: define void @msl.kernel
; CHECK-NOT: @__msl_agree
; CHECK: [[SOURCE:%.*]] = xor i32 {{.*}}, 1
; CHECK: call i32 @__msl_shuffle(i32 -1, i32 %x, i32 [[SOURCE]])

; Lanes that break in different turns are taken one turn at a time.
; CHECK: loop:
; CHECK: call i32 @__msl_ballot(i32 -1, i32 %leaves)
; CHECK: turn:
; CHECK: call i32 @__msl_reduce_uint(i32 -1,
; CHECK: br i1 {{.*}}, label %turn
define void @msl.kernel(ptr %out, i32 %x, i32 %live) {
entry:
  %some = call i32 @__msl_agree(i32 %live, i32 %x)
  %other = call i32 @__msl_shuffle_xor(i32 %some, i32 %x, i32 1)
  br label %loop
loop:
  %lanes = phi i32 [ %live, %entry ], [ %same, %loop ]
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %n, 1
  %is_done = icmp eq i32 %next, %other
  %leaves = zext i1 %is_done to i32
  %same = call i32 @__msl_agree(i32 %lanes, i32 %leaves)
  br i1 %is_done, label %break, label %loop
break:
  %sum = call i32 @__msl_reduce_uint(i32 %same, i32 0, i32 32, i32 %x)
  store i32 %sum, ptr %out
  ret void
}

declare i32 @__msl_agree(i32, i32)
declare i32 @__msl_shuffle_xor(i32, i32, i32)
declare i32 @__msl_reduce_uint(i32, i32, i32, i32)
