; CHECK-LABEL: define void @accesses(ptr %p, ptr byval(<4 x float>) align 16 %copy)
; CHECK-NEXT: load <4 x float>, ptr %p, align 1{{$}}
; CHECK-NEXT: store <4 x float> %v, ptr %p, align 1{{$}}
; CHECK-NEXT: call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %copy, i64 16, i1 false)
; CHECK-NEXT: load atomic i32, ptr %p monotonic, align 4
define void @accesses(ptr align 16 %p, ptr byval(<4 x float>) align 16 %copy) {
  %v = load <4 x float>, ptr %p, align 16
  store <4 x float> %v, ptr %p, align 16
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %p, ptr align 16 %copy, i64 16, i1 false)
  %n = load atomic i32, ptr %p monotonic, align 4
  ret void
}
