#pragma once

#include "prelude/cpu/lane.h"

namespace metalloid::backend::cpu {

#if defined(__x86_64__)

/// Leaves one fiber for another, which finds `to` as its first argument if it
/// is only starting, and else where a call's result is. Every other register is
/// declared lost, so the compiler saves only those that are live. Kernels have
/// their own copy of this, from src/compiler/cpu/define_switch.cpp.
[[gnu::always_inline]] inline void switch_fiber(__rt::Context* from,
                                                __rt::Context* to) {
  asm volatile(
      "leaq 1f(%%rip), %%rax\n"
      "movq %%rsp, 0(%0)\n"
      "movq %%rbp, 8(%0)\n"
      "movq %%rax, 16(%0)\n"
      "movq %1, %%rax\n"
      "movq 0(%1), %%rsp\n"
      "movq 8(%1), %%rbp\n"
      "jmpq *16(%1)\n"
      "1:"
      : "+S"(from), "+D"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13",
        "r14", "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
        "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
        "xmm15",
#ifdef __AVX512F__
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23",
        "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31",
        "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
#endif
#ifdef __APX_F__
        "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25",
        "r26", "r27", "r28", "r29", "r30", "r31",
#endif
        "cc", "memory");
}

#elif defined(__aarch64__)

[[gnu::always_inline]] inline void switch_fiber(__rt::Context* from,
                                                __rt::Context* to) {
  register __rt::Context* entering asm("x0") = to;
  register __rt::Context* leaving asm("x1") = from;
  // Where branch targets are enforced, a function may be entered through x16,
  // and `hint #36` marks the label as a target.
  asm volatile(
      "adr x16, 1f\n"
      "mov x17, sp\n"
      "stp x17, x29, [%0]\n"
      "str x16, [%0, #16]\n"
      "ldp x17, x29, [%1]\n"
      "ldr x16, [%1, #16]\n"
      "mov sp, x17\n"
      "br x16\n"
      "1: hint #36"
      : "+r"(leaving), "+r"(entering)
      :
      : "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12",
        "x13", "x14", "x15", "x16", "x17",
#ifndef __APPLE__
        "x18",
#endif
        "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28",
        "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9",
        "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19",
        "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29",
        "v30", "v31",
#ifdef __ARM_FEATURE_SVE
        "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10",
        "p11", "p12", "p13", "p14", "p15",
#endif
        "cc", "memory");
}

#else
#error "Metalloid runs on x86-64 and arm64."
#endif

}  // namespace metalloid::backend::cpu
