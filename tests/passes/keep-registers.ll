; CHECK: define preserve_allcc void @__cpu_move_fields() [[KEEPS:#[0-9]+]]
define void @__cpu_move_fields() {
  ret void
}

; CHECK: define void @kernel()
; CHECK-NEXT: notail call preserve_allcc void @__cpu_move_fields()
define void @kernel() {
  tail call void @__cpu_move_fields()
  ret void
}

; CHECK: attributes [[KEEPS]] = {{.*}}-vzeroupper
