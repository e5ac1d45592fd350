; CHECK-LABEL: @copies
; CHECK-NEXT: %read = alloca ptr
; CHECK-NEXT: store ptr %x, ptr %read
; CHECK-NEXT: call void @llvm.memcpy.p0.p0.i64(ptr %x, ptr %read
; CHECK-NEXT: ret void
define void @copies(ptr %x) {
  %second = alloca { ptr, ptr }
  %first = alloca { ptr, ptr }
  %read = alloca ptr
  %member = getelementptr i8, ptr %first, i64 8
  store ptr %x, ptr %member
  store ptr %x, ptr %read
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %x, ptr %read, i64 8, i1 false)
  ret void
}
