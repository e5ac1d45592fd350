; Two neighbours share one test and one address, and nothing branches before them.
; CHECK-LABEL: define void @msl.kernel
; CHECK-NOT: br
; CHECK: @llvm.usub.sat.i64(i64 %{{.*}}, i64 8)
; CHECK-NOT: @llvm.usub.sat
; CHECK: [[TO:%.*]] = select i1 %{{.*}}, ptr %{{.*}}, ptr {{.*}}@__msl_sink
; CHECK-NEXT: [[FIRST:%.*]] = getelementptr i8, ptr [[TO]], i64 0
; CHECK-NEXT: [[SECOND:%.*]] = getelementptr i8, ptr [[TO]], i64 4
; CHECK-NEXT: store i32 1, ptr [[FIRST]]
; CHECK-NEXT: store i32 2, ptr [[SECOND]]
; CHECK: call void @__msl_fault
define void @msl.kernel(ptr %p, ptr %start, i64 %size) {
  %next = getelementptr i32, ptr %p, i64 1
  %a = call ptr @__msl_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 3)
  store i32 1, ptr %a, align 8
  %b = call ptr @__msl_guard(ptr %next, ptr %start, i64 %size, i64 4, i64 3)
  store i32 2, ptr %b, align 4
  ret void
}

declare ptr @__msl_guard(ptr, ptr, i64, i64, i64)
