; CHECK: call void @llvm.memcpy{{.*}}, !dbg [[COPY:![0-9]+]]
; CHECK: load float, ptr %a, align 4, !dbg [[USE:![0-9]+]]
; CHECK: load { float, float }, ptr %a, align 4, !dbg [[COPY]]
; CHECK: [[COPY]] = !DILocation(line: 9, scope: !{{[0-9]+}}, isImplicitCode: true)
; CHECK: [[USE]] = !DILocation(line: 9, scope: !{{[0-9]+}})
define void @k(ptr %a, ptr %b) !dbg !3 {
  call void @llvm.memcpy(ptr %a, ptr %b, i64 8, i1 false), !dbg !4
  %member = load float, ptr %a, align 4, !dbg !4
  %whole = load {float, float}, ptr %a, align 4, !dbg !4
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: LineTablesOnly)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "k.metal", directory: "")
!3 = distinct !DISubprogram(name: "k", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 9, scope: !3)
