; CHECK-LABEL: define void @msl.kernel
; CHECK-NEXT: [[KEPT:%.*]] = call ptr @__cpu_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 3)
; CHECK-NEXT: store i32 1, ptr [[KEPT]]
; CHECK: br i1
; CHECK: atomicrmw add ptr %p
; CHECK: call void @__msl_fault(i64 5,
define void @msl.kernel(ptr %p, ptr %start, i64 %size) {
  %plain = call ptr @__msl_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 3)
  store i32 1, ptr %plain
  %shared = call ptr @__msl_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 5)
  atomicrmw add ptr %shared, i32 1 monotonic
  ret void
}

declare ptr @__msl_guard(ptr, ptr, i64, i64, i64)
