; CHECK-NOT: @unfolded
; CHECK-NOT: @pointers
; CHECK: @table = internal constant
; CHECK: @tile = internal addrspace(3) global
@unfolded = internal global [2 x float] zeroinitializer
@pointers = internal constant [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @tile to ptr)]
@table = internal constant float 1.0
@tile = internal addrspace(3) global float undef

; CHECK-LABEL: @msl.kernel(
; CHECK-DAG: [[UNFOLDED:%.*]] = alloca [2 x float]
; CHECK-DAG: [[POINTERS:%.*]] = alloca [1 x ptr]
; CHECK: store [1 x ptr] {{.*}}@tile{{.*}}, ptr [[POINTERS]]
; CHECK: getelementptr i8, ptr [[UNFOLDED]], i64 4
; CHECK: load ptr, ptr [[POINTERS]]
define void @msl.kernel() {
  %x = load float, ptr @table
  store float %x, ptr getelementptr (i8, ptr @unfolded, i64 4)
  %p = load ptr, ptr @pointers
  ret void
}
