; CHECK: %a0 = load
; CHECK-NEXT: %b0 = fneg
; CHECK-NEXT: store <8 x float> %b0
; CHECK-NEXT: %a1 = load
; CHECK-NEXT: %b1 = fneg
; CHECK-NEXT: store <8 x float> %b1
define void @apart(ptr %p, ptr %q, ptr %r, ptr %s) {
  %a0 = load <8 x float>, ptr %p, !msl.part !0, !msl.object !0
  %a1 = load <8 x float>, ptr %q, !msl.part !1, !msl.object !0
  %b0 = fneg <8 x float> %a0, !msl.part !0
  %b1 = fneg <8 x float> %a1, !msl.part !1
  store <8 x float> %b0, ptr %r, !msl.part !0, !msl.object !1
  store <8 x float> %b1, ptr %s, !msl.part !1, !msl.object !1
  ret void
}

; CHECK-LABEL: @may_overlap
; CHECK: %a1 = load
; CHECK: store <8 x float> %a0
define void @may_overlap(ptr %p, ptr %q, ptr %r, ptr %s) {
  %a0 = load <8 x float>, ptr %p, !msl.part !0, !msl.object !0
  %a1 = load <8 x float>, ptr %q, !msl.part !1, !msl.object !0
  store <8 x float> %a0, ptr %r, !msl.part !0
  store <8 x float> %a1, ptr %s, !msl.part !1
  ret void
}

!0 = !{i32 0}
!1 = !{i32 1}
