; CHECK-LABEL: define void @msl.kernel
; CHECK: [[WORD:%.*]] = load i32, ptr %from
; CHECK: [[REST:%.*]] = load i16
; CHECK: store i32 [[WORD]], ptr %to
; CHECK: store i16 [[REST]]
; CHECK-COUNT-3: store float
; CHECK: call void @llvm.memcpy{{.*}}i64 4096
define void @msl.kernel(ptr %to, ptr %from, <3 x float> %v) {
  call void @llvm.memcpy(ptr %to, ptr %from, i64 6, i1 false)
  store <3 x float> %v, ptr %to
  call void @llvm.memcpy(ptr %to, ptr %from, i64 4096, i1 false)
  ret void
}
