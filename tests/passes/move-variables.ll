@tile = internal addrspace(3) global [8 x float] undef, !msl.variable !0

; CHECK-NOT: @tile
; CHECK: @__check_variables.rows = {{.*}} i64 32, i64 4, i32 0, ptr null }]
; CHECK: @__check_variables = {{.*}} i64 1 }
; CHECK: [[FLAT:%.*]] = call ptr @__check_variable(ptr @__check_variables.rows)
; CHECK: [[TILE:%.*]] = addrspacecast ptr [[FLAT]] to ptr addrspace(3)
; CHECK: [[USED:%.*]] = addrspacecast ptr addrspace(3) [[TILE]] to ptr
; CHECK: store float 0.000000e+00, ptr [[USED]]
define void @msl.kernel() {
  store float 0.0, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  ret void
}

!0 = !{!"tile", i64 4, i1 false}
