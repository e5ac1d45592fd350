@tile = internal addrspace(3) global [8 x float] undef, !msl.variable !0

; CHECK-NOT: @tile
; CHECK: [[FLAT:%.*]] = call ptr @__check_start(i32 1)
; CHECK: [[TILE:%.*]] = addrspacecast ptr [[FLAT]] to ptr addrspace(3)
; CHECK: [[USED:%.*]] = addrspacecast ptr addrspace(3) [[TILE]] to ptr
; CHECK: store float 0.000000e+00, ptr [[USED]]
; CHECK: !{!"tile", !"", i64 4, i64 32, i64 4,
define void @msl.kernel() {
  store float 0.0, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  ret void
}

!0 = !{!"tile", i64 4, i1 false}
