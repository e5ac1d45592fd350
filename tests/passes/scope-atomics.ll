; CHECK: @count(ptr %p, ptr noalias %other)
; CHECK: atomicrmw add ptr %p, i32 1 syncscope("device") monotonic
; CHECK: load atomic i32, ptr %p syncscope("device") monotonic
; CHECK: store i32 %b, ptr %p, align 4
define void @count(ptr noalias %p, ptr noalias %other) {
  %a = atomicrmw add ptr %p, i32 1 monotonic
  %b = load atomic i32, ptr %p monotonic, align 4
  store i32 %b, ptr %p
  ret void
}
