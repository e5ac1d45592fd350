; CHECK: [[SLOT:%.*]] = alloca
; CHECK-NEXT: #dbg_declare(ptr [[SLOT]],
; CHECK: store i32 %n
; CHECK-NOT: #dbg_value
define void @k(i32 %n) !dbg !3 {
    #dbg_value(i32 %n, !DILocalVariable(name: "n", arg: 1, scope: !3, type: !5), !DIExpression(), !4)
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
