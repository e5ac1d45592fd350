; CHECK: @tile = internal addrspace(3) global [64 x float] undef, align 16
; CHECK: @count = internal addrspace(3) global i32 undef, align 4
; CHECK: @table = internal constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4
; CHECK: @triples = internal constant [2 x <4 x i16>] [<4 x i16> <i16 1, i16 2, i16 3, i16 0>, <4 x i16> zeroinitializer]
@tile = addrspace(3) global [64 x float] zeroinitializer, align 4
@count = addrspace(3) global i32 0, align 4
@table = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4
@triples = constant [2 x <3 x i16>] [<3 x i16> <i16 1, i16 2, i16 3>, <3 x i16> zeroinitializer]

; CHECK: define void @msl.kernel
define void @msl.kernel() {
  ret void
}

; CHECK: define internal void @helper
define void @helper() {
  ret void
}
