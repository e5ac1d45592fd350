@tile = addrspace(3) global [512 x half] undef, align 16
declare i32 @__msl_matrix_load_16(i32, ptr, i64, i32)
declare void @use(...)

; CHECK-LABEL: @loads
; CHECK: ldmatrix.sync.aligned.m8n8.x1.trans.b16
; CHECK: %odd_pitch = call i32 @__msl_matrix_load_16
; CHECK: %odd_corner = call i32 @__msl_matrix_load_16
; CHECK: %device = call i32 @__msl_matrix_load_16
; CHECK: ldmatrix.sync.aligned.m8n8.x2.b16
; CHECK: llvm.nvvm.mma
; CHECK: ldmatrix.sync.aligned.m8n8.x1.b16
; CHECK: store
; CHECK: ldmatrix.sync.aligned.m8n8.x1.b16
; CHECK: llvm.nvvm.mma
define void @loads(i64 %i, ptr align 16 %buffer) {
  %base = addrspacecast ptr addrspace(3) @tile to ptr
  %round = getelementptr [8 x half], ptr %base, i64 %i
  %any = getelementptr [4 x half], ptr %base, i64 %i
  %whole = call i32 @__msl_matrix_load_16(i32 -1, ptr %round, i64 24, i32 1)
  %odd_pitch = call i32 @__msl_matrix_load_16(i32 -1, ptr %round, i64 20, i32 1)
  %odd_corner = call i32 @__msl_matrix_load_16(i32 -1, ptr %any, i64 24, i32 1)
  %device = call i32 @__msl_matrix_load_16(i32 -1, ptr %buffer, i64 24, i32 1)

  %below = getelementptr [24 x half], ptr %round, i64 8
  %top = call i32 @__msl_matrix_load_16(i32 -1, ptr %round, i64 24, i32 0)
  %bottom = call i32 @__msl_matrix_load_16(i32 -1, ptr %below, i64 24, i32 0)
  call {float, float, float, float} @llvm.nvvm.mma.m16n8k8.row.col.bf16(i32 %top, i32 %bottom, i32 0, float 0.0, float 0.0, float 0.0, float 0.0)

  %before = call i32 @__msl_matrix_load_16(i32 -1, ptr %round, i64 24, i32 0)
  store i16 0, ptr %any
  %after = call i32 @__msl_matrix_load_16(i32 -1, ptr %below, i64 24, i32 0)
  call {float, float, float, float} @llvm.nvvm.mma.m16n8k8.row.col.bf16(i32 %before, i32 %after, i32 0, float 0.0, float 0.0, float 0.0, float 0.0)
  call void (...) @use(i32 %whole, i32 %odd_pitch, i32 %odd_corner, i32 %device)
  ret void
}
