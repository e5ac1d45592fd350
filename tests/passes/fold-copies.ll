; CHECK-NOT: insertvalue
; CHECK-NOT: phi
; CHECK: %unused = load i32, ptr %c
define void @msl.kernel(ptr %c) {
entry:
  %cell = insertvalue {ptr} poison, ptr %c, 0
  br label %next
next:
  %same = phi {ptr} [%cell, %entry]
  %p = extractvalue {ptr} %same, 0
  %unused = load i32, ptr %p
  ret void
}
