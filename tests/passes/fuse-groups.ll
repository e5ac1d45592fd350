; CHECK: choose:
; The members' tests of the edge come first, and the usual code stays.
; CHECK-COUNT-2: icmp eq i1
; CHECK: br i1 {{.*}}, label %members, label %start
; CHECK: loop:
; CHECK: %x = load float
; CHECK-NOT: icmp ult
; Two groups share the load that does not follow the group.
; CHECK: loop{{[0-9]+}}:
; CHECK-COUNT-2: phi float
; CHECK: load float
; CHECK-NOT: load float
; CHECK-COUNT-2: fadd float
; CHECK-COUNT-2: store float
define ptx_kernel void @k(ptr noalias readonly %a, ptr %out,
                          ptr byval(i32) %value, i32 %count) {
start:
  %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %rows = load i32, ptr %value
  %inside = icmp ult i32 %group, %rows
  %scale = uitofp i32 %group to float
  br i1 %inside, label %loop, label %end
loop:
  %i = phi i32 [0, %start], [%next, %loop]
  %sum = phi float [0.0, %start], [%more, %loop]
  %from = getelementptr float, ptr %a, i32 %i
  %x = load float, ptr %from
  %term = fmul float %x, %scale
  %more = fadd float %sum, %term
  %next = add i32 %i, 1
  %goes_on = icmp ne i32 %next, %count
  br i1 %goes_on, label %loop, label %done
done:
  %to = getelementptr float, ptr %out, i32 %group
  store float %more, ptr %to
  br label %end
end:
  ret void
}
