; CHECK: @tile = internal addrspace(3) global [64 x float] undef, align 16
; CHECK: @count = internal addrspace(3) global i32 undef, align 4
; CHECK: @table = internal constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4
@tile = addrspace(3) global [64 x float] zeroinitializer, align 4
@count = addrspace(3) global i32 0, align 4
@table = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4

; CHECK: define void @msl.kernel
define void @msl.kernel() {
  ret void
}

; CHECK: define internal void @helper
define void @helper() {
  ret void
}
