declare i32 @__msl_agree(i32, i32)

; CHECK: call i32 @__msl_cuda_agree_on_bit(i32 %lanes, i32 %choice)
; CHECK: call i32 @__msl_cuda_agree_on_bit(i32 %first, i32 1)
define i32 @branches(i32 %lanes, i1 %condition) {
  %choice = zext i1 %condition to i32
  %first = call i32 @__msl_agree(i32 %lanes, i32 %choice)
  %second = call i32 @__msl_agree(i32 %first, i32 1)
  ret i32 %second
}
