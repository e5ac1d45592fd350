; CHECK-LABEL: @long(
; CHECK-NEXT: alloca
; CHECK-COUNT-250: fence
; CHECK-NEXT: br label
; CHECK-COUNT-10: fence
; CHECK-NEXT: ret void
define void @long() {
  %local = alloca i32
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  fence acquire fence acquire fence acquire fence acquire fence acquire
  ret void
}
