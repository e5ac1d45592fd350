; CHECK: define void @kernel_k(ptr %y) !dbg [[OWN:![0-9]+]]
; CHECK: define void @copy(ptr %y) !dbg [[CLONE:![0-9]+]]
; CHECK: [[OWN]] = distinct !DISubprogram(name: "k"
; CHECK: !DILocation(line: 3, scope: [[CLONE]])
define void @kernel_k(ptr %y) {
  store i32 1, ptr %y, !dbg !4
  ret void
}

define void @copy(ptr %y) {
  store i32 1, ptr %y, !dbg !4
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "k.metal", directory: "")
!3 = distinct !DISubprogram(name: "k", file: !2, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 3, scope: !3)
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
