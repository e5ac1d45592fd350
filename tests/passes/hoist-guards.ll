; The test covers (n - 1) steps of 4 bytes, and the last access's 4.
; CHECK: %[[STEPS:.*]] = sub i64 %n, 1
; CHECK: %[[REACH:.*]] = mul i64 %[[STEPS]], 4
; CHECK: add i64 %[[REACH]], 4
; CHECK: br i1 %{{.*}}, label %loop, label %loop.guarded
; CHECK: body:
; CHECK: store float 0.000000e+00, ptr %p,
; CHECK: between:
; CHECK-NEXT: phi i64 [ %i, %loop ], [ %i.guarded, %loop.guarded ]

; An address that is read from memory keeps its guard, and its loop has no copy.
; CHECK: br label %scatter
; CHECK: %checked = call ptr @__msl_guard(ptr %anywhere
; CHECK: body.guarded:
; CHECK: call ptr @__msl_guard(ptr %p.guarded
; CHECK-NOT: scatter.guarded
define void @msl.kernel(ptr %x, ptr %start, i64 %size, i64 %n, ptr %table) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %body, label %between
body:
  %p = getelementptr float, ptr %x, i64 %i
  %q = call ptr @__msl_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 2)
  store float 0.0, ptr %q
  %next = add i64 %i, 1
  br label %loop
between:
  br label %scatter
scatter:
  %j = phi i64 [ %i, %between ], [ %after, %write ]
  %again = icmp ult i64 %j, 99
  br i1 %again, label %write, label %end
write:
  %index = load volatile i64, ptr %table
  %anywhere = getelementptr float, ptr %x, i64 %index
  %checked = call ptr @__msl_guard(ptr %anywhere, ptr %start, i64 %size, i64 4, i64 3)
  store float 1.0, ptr %checked
  %after = add i64 %j, 1
  br label %scatter
end:
  ret void
}

declare ptr @__msl_guard(ptr, ptr, i64, i64, i64)
