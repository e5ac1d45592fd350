@tile = addrspace(3) global [4096 x half] undef, align 16
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare <2 x float> @__msl_matrix_product(i32, <2 x float>, <2 x float>, <2 x float>)

; The left operand is read by rows, and the right by columns. In the second
; product a lane's two elements are too far apart.
; CHECK-LABEL: @by_hand
; CHECK: @__msl_matrix_load_16(i32 -1, ptr {{.*}}, i64 24, i32 0)
; CHECK: @__msl_matrix_load_16(i32 -1, ptr {{.*}}, i64 24, i32 1)
; CHECK-NOT: call {{.*}} @__msl_matrix_load_16
; CHECK: %second = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %gapped, <2 x float> %gapped,
define void @by_hand(<2 x float> %c) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %row = lshr i32 %thread, 2
  %pair = and i32 %thread, 3
  %column = shl i32 %pair, 1

  %a0 = getelementptr [24 x half], ptr addrspace(3) @tile, i32 %row, i32 %column
  %a1 = getelementptr half, ptr addrspace(3) %a0, i32 1
  %a2 = getelementptr half, ptr addrspace(3) %a0, i32 2
  %x0 = load half, ptr addrspace(3) %a0
  %x1 = load half, ptr addrspace(3) %a1
  %x2 = load half, ptr addrspace(3) %a2
  %x = insertelement <2 x half> poison, half %x0, i32 0
  %x01 = insertelement <2 x half> %x, half %x1, i32 1
  %x02 = insertelement <2 x half> %x, half %x2, i32 1
  %left = fpext <2 x half> %x01 to <2 x float>
  %gapped = fpext <2 x half> %x02 to <2 x float>

  %b0 = getelementptr [24 x half], ptr addrspace(3) @tile, i32 %column, i32 %row
  %b1 = getelementptr half, ptr addrspace(3) %b0, i32 24
  %y0 = load half, ptr addrspace(3) %b0
  %y1 = load half, ptr addrspace(3) %b1
  %wide0 = fpext half %y0 to float
  %wide1 = fpext half %y1 to float
  %y = insertelement <2 x float> poison, float %wide0, i32 0
  %right = insertelement <2 x float> %y, float %wide1, i32 1

  %first = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %left, <2 x float> %right, <2 x float> %c)
  %second = call <2 x float> @__msl_matrix_product(i32 -1, <2 x float> %gapped, <2 x float> %gapped, <2 x float> %c)
  ret void
}
