declare void @use(half, half)
declare void @barrier()

; CHECK-LABEL: @k(ptr noalias readonly align 4 "msl.parameter"="0" %a, ptr align 8
; An even index plus 1 cannot wrap, and any other may.
; CHECK: load i32, ptr %first, align 4
; CHECK: %u = load half, ptr %third, align 2
; CHECK: %v = load half, ptr %fourth, align 2
; A stride is supposed even, and a store sinks past a branch to its neighbour.
; CHECK: and i64 %pitch, -2
; CHECK-NOT: store
; CHECK: join:
; CHECK: store <2 x i32> {{.*}} align 8
; None passes a barrier.
; CHECK: store float 3.0
; CHECK: call void @barrier
; CHECK: store float 4.0
define ptx_kernel void @k(ptr noalias readonly "msl.parameter"="0" %a,
                          ptr "msl.parameter"="1" %out,
                          ptr byval(i64) "msl.parameter"="2" %value,
                          i32 %i, i1 %c) {
  %even = shl i32 %i, 1
  %odd = add i32 %even, 1
  %even.wide = sext i32 %even to i64
  %odd.wide = sext i32 %odd to i64
  %first = getelementptr half, ptr %a, i64 %even.wide
  %second = getelementptr half, ptr %a, i64 %odd.wide
  %x = load half, ptr %first, align 2
  %y = load half, ptr %second, align 2
  call void @use(half %x, half %y)
  %next = add i32 %i, 1
  %i.wide = sext i32 %i to i64
  %next.wide = sext i32 %next to i64
  %third = getelementptr half, ptr %a, i64 %i.wide
  %fourth = getelementptr half, ptr %a, i64 %next.wide
  %u = load half, ptr %third, align 2
  %v = load half, ptr %fourth, align 2
  call void @use(half %u, half %v)

  %pitch = load i64, ptr %value
  %row = getelementptr float, ptr %out, i64 %pitch
  store float 1.0, ptr %row, align 4
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %row.1 = getelementptr float, ptr %row, i64 1
  store float 2.0, ptr %row.1, align 4
  %row.8 = getelementptr float, ptr %row, i64 8
  %row.9 = getelementptr float, ptr %row, i64 9
  store float 3.0, ptr %row.8, align 4
  call void @barrier()
  store float 4.0, ptr %row.9, align 4
  ret void
}
