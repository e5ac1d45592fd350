@weights = constant [3 x float] zeroinitializer

; CHECK: c"sum\00"
; CHECK: @__check_rows = {{.*}}global [3 x {{.*}} ptr @weights, i64 12,
; CHECK: @__check_variables = global { ptr, i64 } { ptr @__check_rows, i64 3 }
define ptr @msl.kernel() {
  ret ptr @weights
}

!check.variables = !{!0}
!0 = !{!"sum", !"", i64 0, i64 4, i64 4, i64 0, i64 0, i64 0, i64 0}
