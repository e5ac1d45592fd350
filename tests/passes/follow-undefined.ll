declare i32 @__check_read(ptr, i64, i32, i32, i32)
declare void @__check_write(ptr, i64, i32, i32, i32, i32)

; CHECK-LABEL: @chosen(
; CHECK-NOT: @__check_report
; CHECK: [[DOUBT:%.*]] = phi i32 [ %tag, %entry ], [ %tag, %flip ]
; CHECK: call void @__check_write(ptr %y, i64 4, i32 4, i32 2, i32 0, i32 %{{.+}})
define void @chosen(ptr %s, ptr %y) {
entry:
  %tag = call i32 @__check_read(ptr %s, i64 4, i32 4, i32 1, i32 0)
  %v = load float, ptr %s
  %is_low = fcmp olt float %v, 0.0
  br i1 %is_low, label %flip, label %join
flip:
  %negated = fneg float %v
  br label %join
join:
  %size = phi float [%v, %entry], [%negated, %flip]
  call void @__check_write(ptr %y, i64 4, i32 4, i32 2, i32 0, i32 0)
  store float %size, ptr %y
  ret void
}

; CHECK-LABEL: @branching(
; CHECK: call void @__check_report({{.*}}, i32 98,
; CHECK-NEXT: br i1 %is_low
; CHECK: call void @__check_write(ptr %y, i64 4, i32 4, i32 2, i32 0, i32 0)
define void @branching(ptr %s, ptr %y) {
  %tag = call i32 @__check_read(ptr %s, i64 4, i32 4, i32 1, i32 0)
  %v = load float, ptr %s
  %is_low = fcmp olt float %v, 0.0
  br i1 %is_low, label %act, label %done
act:
  call void @__check_write(ptr %y, i64 4, i32 4, i32 2, i32 0, i32 0)
  store float 1.0, ptr %y
  br label %done
done:
  ret void
}
