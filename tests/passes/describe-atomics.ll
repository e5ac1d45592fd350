; CHECK: %flag = load atomic {{.*}} !check.atomic [[WAITS:![0-9]+]]
; CHECK: %count = load atomic {{.*}} !check.atomic [[DATA:![0-9]+]]
; CHECK: store atomic {{.*}} !check.atomic [[STORE:![0-9]+]]
; CHECK: atomicrmw add {{.*}} !check.atomic [[UPDATE:![0-9]+]]
; CHECK: [[WAITS]] = !{i32 89}
; CHECK: [[DATA]] = !{i32 41}
; CHECK: [[STORE]] = !{i32 2}
; CHECK: [[UPDATE]] = !{i32 3}
define void @msl.kernel(ptr %p, ptr %q) {
  br label %spin
spin:
  %flag = load atomic i32, ptr %p monotonic, align 4
  %is_down = icmp eq i32 %flag, 0
  br i1 %is_down, label %spin, label %done
done:
  %count = load atomic i32, ptr %q monotonic, align 4
  %next = add i32 %count, 1
  store atomic i32 %next, ptr %q monotonic, align 4
  %old = atomicrmw add ptr %q, i32 1 monotonic
  ret void
}
