; CHECK: call void (...) @llvm.fake.use(ptr %sum)
; CHECK-NOT: call void (...) @llvm.fake.use
define void @k() !dbg !3 {
  %sum = alloca i32
  %given = alloca i32
  %pointer = alloca ptr
    #dbg_declare(ptr %sum, !DILocalVariable(name: "sum", scope: !3, type: !5), !DIExpression(), !4)
    #dbg_declare(ptr %given, !DILocalVariable(name: "given", arg: 1, scope: !3, type: !5), !DIExpression(), !4)
    #dbg_declare(ptr %pointer, !DILocalVariable(name: "pointer", scope: !3, type: !5), !DIExpression(), !4)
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
