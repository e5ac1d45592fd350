; CHECK-NOT: global
@flag = internal addrspace(3) global i8 undef, align 1
@tile = internal addrspace(3) global [8 x float] undef, align 4
@page = internal addrspace(3) global i32 undef, align 256

; The host aligns its memory to 64 bytes only.
; CHECK-LABEL: define void @msl.kernel(ptr %variables, ptr %out)
; CHECK: [[PAST:%.*]] = getelementptr i8, ptr %variables, i64 192
; CHECK: [[START:%.*]] = call ptr @llvm.ptrmask.p0.i64(ptr [[PAST]], i64 -256)
; CHECK: %flag = getelementptr inbounds i8, ptr [[START]], i64 0
; CHECK: %tile = getelementptr inbounds i8, ptr [[START]], i64 64
; CHECK: %page = getelementptr inbounds i8, ptr [[START]], i64 256
; CHECK: store i8 1, ptr %flag
; CHECK: [[THIRD:%.*]] = getelementptr float, ptr %tile, i64 2
; CHECK: load float, ptr [[THIRD]]
; CHECK: store ptr %page, ptr %out
define void @msl.kernel(ptr %out) {
  store i8 1, ptr addrspacecast (ptr addrspace(3) @flag to ptr)
  %x = load float, ptr getelementptr (float, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 2)
  store ptr addrspacecast (ptr addrspace(3) @page to ptr), ptr %out
  ret void
}
