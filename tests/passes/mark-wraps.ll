declare i64 @__check_cast.u64(i64)

; CHECK: %start = mul i32 %row, %row, !check.wraps [[PLAIN:![0-9]+]]
; CHECK-NEXT: %signed = add nsw i32 %start, 1{{$}}
; CHECK-NEXT: %long = mul i64 %wide, %wide{{$}}
; CHECK-NEXT: %cut = trunc i64 %long to i32, !check.wraps [[PLAIN]]
; CHECK-NEXT: %cast = trunc i64 %long to i32, !check.wraps [[CAST:![0-9]+]]
; CHECK-NEXT: %byte = trunc i32 %cast to i8{{$}}
; CHECK: [[CAST]] = !{i32 1}
define void @users(i32 %row, i64 %wide) {
  %start = mul i32 %row, %row
  %signed = add nsw i32 %start, 1
  %long = mul i64 %wide, %wide
  %cut = trunc i64 %long to i32
  %marked = call i64 @__check_cast.u64(i64 %long)
  %cast = trunc i64 %marked to i32
  %byte = trunc i32 %cast to i8
  ret void
}
