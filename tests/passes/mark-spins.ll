; CHECK-LABEL: @msl.kernel(
define void @msl.kernel(ptr %flag, ptr %sum) {
entry:
  br label %wait

; The count of turns decides nothing, so it is no news.
; CHECK: wait:
; CHECK-DAG: %last = phi i64 [ [[SEEN:%.*]], %wait.spin ], [ 0, %entry ]
; CHECK-DAG: %since = phi i64 [ [[WAITED:%.*]], %wait.spin ], [ 0, %entry ]
; CHECK-NOT: freeze i32 %turns
; CHECK: freeze i32 %value
; CHECK: wait.spin:
; CHECK: [[SAME:%.*]] = icmp eq i64 [[SEEN]], %last
; CHECK: [[SINCE:%.*]] = select i1 [[SAME]], i64 %since, i64 0
; CHECK: [[WAITED]] = call i64 @__msl_spin(i64 [[SINCE]])
wait:
  %turns = phi i32 [ 0, %entry ], [ %more, %wait ]
  %more = add i32 %turns, 1
  %value = load atomic i32, ptr %flag monotonic, align 4
  %is_set = icmp ne i32 %value, 0
  br i1 %is_set, label %retry, label %wait

; CHECK: retry:
; CHECK-NOT: call i64 @__msl_spin
; CHECK: lock:
retry:
  %old = phi i32 [ 0, %wait ], [ %found, %retry ]
  %new = mul i32 %old, 3
  %pair = cmpxchg ptr %sum, i32 %old, i32 %new monotonic monotonic
  %found = extractvalue { i32, i1 } %pair, 0
  %is_done = extractvalue { i32, i1 } %pair, 1
  br i1 %is_done, label %lock, label %retry

; This one expects what only another thread can store.
; CHECK: call i64 @__msl_spin
lock:
  %attempt = cmpxchg ptr %flag, i32 0, i32 1 monotonic monotonic
  %is_held = extractvalue { i32, i1 } %attempt, 1
  br i1 %is_held, label %done, label %lock

done:
  ret void
}
