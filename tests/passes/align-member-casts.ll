%Narrow = type { i16, [4 x i8] }
%Wide = type { i32, [4 x i8] }

; CHECK-LABEL: @casts
; CHECK: %narrow = load i32, ptr %a, align 2
; CHECK: %wide = load i32, ptr %b, align 4
; CHECK: store i32 %wide, ptr %either, align 2
; CHECK: store i32 %narrow, ptr %blocks, align 4
define void @casts(ptr %blocks, i64 %i, i1 %c) {
  %a = getelementptr %Narrow, ptr %blocks, i64 %i, i32 1
  %b = getelementptr %Wide, ptr %blocks, i64 %i, i32 1
  %narrow = load i32, ptr %a, align 4
  %wide = load i32, ptr %b, align 4
  %either = select i1 %c, ptr %a, ptr %b
  store i32 %wide, ptr %either, align 4
  store i32 %narrow, ptr %blocks, align 4
  ret void
}
