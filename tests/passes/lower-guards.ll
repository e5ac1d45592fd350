; CHECK-LABEL: define float @read
; CHECK: br i1 %{{.*}}, label %[[WITHIN:.*]], label %[[OUTSIDE:.*]], !prof
; CHECK: [[WITHIN]]:
; CHECK-NEXT: %x = load float, ptr %p
; CHECK: [[OUTSIDE]]:
; CHECK-NEXT: call void @__msl_fault(i64 2, i64 %{{.*}}, i64 %size)
; CHECK-NEXT: call void @__msl_copy_within(ptr %scratch, ptr %p, i64 4, ptr %start, i64 %size)
; CHECK: phi float [ %x, %[[WITHIN]] ]
define float @read(ptr %p, ptr %start, i64 %size) {
  %q = call ptr @__msl_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 2)
  %x = load float, ptr %q
  ret float %x
}

declare ptr @__msl_guard(ptr, ptr, i64, i64, i64)
