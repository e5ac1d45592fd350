; CHECK-LABEL: define void @msl.kernel
; CHECK: lshr i32 %word, 16
; CHECK-COUNT-2: fadd half
; CHECK: select i1 %c, half
; CHECK-NOT: <2 x half>
; CHECK: ret void
define void @msl.kernel(ptr %out, i32 %word, i1 %c) {
  %halves = bitcast i32 %word to <2 x half>
  %sums = fadd <2 x half> %halves, %halves
  %most = call half @llvm.vector.reduce.fmax(<2 x half> %sums)
  %record = insertvalue { half } poison, half %most, 0
  %chosen = select i1 %c, { half } %record, { half } zeroinitializer
  store { half } %chosen, ptr %out
  ret void
}
