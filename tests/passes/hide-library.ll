; CHECK: define void @users() !dbg
; CHECK-NEXT: ret void, !dbg
define void @users() noinline !dbg !3 {
  ret void, !dbg !4
}

; CHECK: define void @librarys() #0 {
; CHECK-NEXT: ret void{{$}}
; CHECK: attributes #0 = { "msl-library" }
define void @librarys() noinline "msl-library" !dbg !5 {
  ret void, !dbg !6
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: LineTablesOnly)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "k.metal", directory: "")
!3 = distinct !DISubprogram(name: "k", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 9, scope: !3)
!5 = distinct !DISubprogram(name: "f", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 3, scope: !5)
