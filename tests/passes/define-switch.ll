target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: define ptr @fiber(
; CHECK-NEXT: notail call preserve_nonecc ptr @__cpu_switch(ptr %lane)
define ptr @fiber(ptr %lane) {
  %same = tail call ptr @__cpu_switch(ptr %lane)
  ret ptr %same
}

; CHECK: define internal preserve_nonecc ptr @__cpu_switch(ptr %0) [[ATTRIBUTES:#[0-9]+]]
; CHECK-NEXT: call void asm sideeffect "{{.*}}jmpq *16(%rdi)"
; CHECK-NEXT: unreachable
; CHECK: attributes [[ATTRIBUTES]] = { naked noinline
declare ptr @__cpu_switch(ptr)
