declare i32 @__check_site()
declare void @__check_note(i32)

; CHECK: c"k.metal\00"
; CHECK: @__check_frames.rows = {{.*}} i32 9, i32 0 }, {{.*}} i32 3, i32 1 }]
; CHECK: @__check_frames = {{.*}} { ptr @__check_frames.rows, i64 3 }
; CHECK: define void @k() {
; CHECK-NEXT: call void @__check_note(i32 2)
; CHECK-NEXT: call void @__check_note(i32 1)
; CHECK-NEXT: call void @__check_note(i32 0)
define void @k() !dbg !3 {
  %inlined = call i32 @__check_site(), !dbg !6
  call void @__check_note(i32 %inlined)
  %own = call i32 @__check_site(), !dbg !4
  call void @__check_note(i32 %own)
  %unknown = call i32 @__check_site()
  call void @__check_note(i32 %unknown)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: LineTablesOnly)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "k.metal", directory: "")
!3 = distinct !DISubprogram(name: "k", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 9, scope: !3)
!5 = distinct !DISubprogram(name: "f", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 3, scope: !5, inlinedAt: !4)
