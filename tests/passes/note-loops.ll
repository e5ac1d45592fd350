; CHECK: loop:
; CHECK: call void @__check_note(
; CHECK-NEXT: br i1 %again
; CHECK: done:
; CHECK: call void @__check_note(
; CHECK-NEXT: call void @k(
; CHECK-NEXT: ret void
define void @k(i1 %again) !dbg !3 {
  br label %loop, !dbg !4
loop:
  br i1 %again, label %loop, label %done, !dbg !4
done:
  call void @k(i1 false), !dbg !4
  ret void, !dbg !4
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: LineTablesOnly)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "k.metal", directory: "")
!3 = distinct !DISubprogram(name: "k", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 9, scope: !3)
