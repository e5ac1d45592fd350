; CHECK: %a1 = load
; CHECK-NEXT: [[A:%.*]] = call ptr @__cpu_factor(float %a0, float %a1)
; CHECK: loop:
; CHECK-NOT: @__cpu_factor
; CHECK: call { float, float } @__cpu_stored_product(ptr [[A]], ptr [[A]], float %a1, float %a0)
define void @msl.kernel(ptr %p, ptr %q, i1 %c) {
entry:
  %a0 = load float, ptr %p
  %a1 = load float, ptr %q
  br label %loop
loop:
  %d = call { float, float } @__cpu_lane_product(float %a0, float %a1, float %a0, float %a1, float %a1, float %a0)
  br i1 %c, label %loop, label %end
end:
  ret void
}

declare { float, float } @__cpu_lane_product(float, float, float, float, float, float)
