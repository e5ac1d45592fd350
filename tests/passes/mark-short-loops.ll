; CHECK: br i1 %is_short, {{.*}} !llvm.loop [[SHORT:![0-9]+]]
; CHECK: br i1 %is_long, {{.*}} !llvm.loop [[LONG:![0-9]+]]
; CHECK: [[SHORT]] = distinct !{[[SHORT]], {{.*}}, [[FULL:![0-9]+]]}
; CHECK: [[FULL]] = !{!"llvm.loop.unroll.full"}
; CHECK: [[LONG]] = distinct !{[[LONG]], {{.*}}, [[NEVER:![0-9]+]]}
; CHECK: [[NEVER]] = !{!"llvm.loop.unroll.disable"}
define void @msl.kernel() {
entry:
  br label %short
short:
  %i = phi i32 [ 0, %entry ], [ %next_i, %short ]
  %next_i = add i32 %i, 1
  %is_short = icmp ult i32 %next_i, 4
  br i1 %is_short, label %short, label %between
between:
  br label %long
long:
  %j = phi i32 [ 0, %between ], [ %next_j, %long ]
  %next_j = add i32 %j, 1
  %is_long = icmp ult i32 %next_j, 100
  br i1 %is_long, label %long, label %end, !llvm.loop !0
end:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.full"}
