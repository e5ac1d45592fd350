; CHECK-LABEL: @field
; CHECK: lop3{{.*}}(i32 %word, i32 240, i32 1224736768)
; CHECK: fsub float {{.*}}, 5.242880e+05
define float @field(i32 %word) {
  %shifted = lshr i32 %word, 4
  %narrow = trunc i32 %shifted to i16
  %code = and i16 %narrow, 15
  %weight = uitofp i16 %code to float
  ret float %weight
}

; CHECK-LABEL: @signed_byte
; CHECK: lop3{{.*}}(i32 %word, i32 255, i32 1258291328)
define float @signed_byte(i32 %word) {
  %code = trunc i32 %word to i8
  %weight = sitofp i8 %code to float
  ret float %weight
}

; CHECK-LABEL: @large
; CHECK-NEXT: uitofp
define float @large(i32 %word) {
  %weight = uitofp i32 %word to float
  ret float %weight
}
