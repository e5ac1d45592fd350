// Defines the switch between fibers, which src/backend/cpu/switch.h has for the
// host. Its calling convention keeps no register but the frame pointer, so a
// caller saves only what is live. It leaves by a jump: the next fiber stopped
// at an earlier call than this one, so a return would be mispredicted.
//
//   call ptr @__cpu_switch(ptr %lane)
//   =>
//   call preserve_nonecc ptr @__cpu_switch(ptr %lane)
//   define internal preserve_nonecc ptr @__cpu_switch(ptr) naked

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

#include <cstddef>

#include "compiler/cpu/passes.h"
#include "compiler/passes/toolbox.h"
#include "prelude/cpu/lane.h"

namespace metalloid::compiler::cpu {
namespace {

static_assert(offsetof(__rt::Lane, context) == 0 &&
              offsetof(__rt::Context, frame) == 8 &&
              offsetof(__rt::Context, resume) == 16 &&
              offsetof(__rt::Context, next) == 24 &&
              __rt::lookahead * sizeof(__rt::Lane) == 512);

// The first argument is in r12 and x20. Each stack is on a page of its own, so
// it is fetched early; the lanes ahead are next in memory.
constexpr llvm::StringLiteral x86_switch = R"(
  movq 24(%r12), %rdi
  popq %rax
  movq %rsp, 0(%r12)
  movq %rbp, 8(%r12)
  movq %rax, 16(%r12)
  movq 512(%rdi), %rax
  prefetcht0 (%rax)
  prefetcht0 64(%rax)
  movq %rdi, %rax
  movq 0(%rdi), %rsp
  movq 8(%rdi), %rbp
  jmpq *16(%rdi))";

constexpr llvm::StringLiteral arm_switch = R"(
  ldr x0, [x20, #24]
  mov x17, sp
  stp x17, x29, [x20]
  str x30, [x20, #16]
  ldr x17, [x0, #512]
  prfm pldl1keep, [x17]
  prfm pldl1keep, [x17, #64]
  ldp x17, x29, [x0]
  ldr x16, [x0, #16]
  mov sp, x17
  br x16)";

const NamedPass define_switch_pass("define-switch", define_switch);

}  // namespace

void define_switch(llvm::Module& module) {
  llvm::Function* function = module.getFunction("__cpu_switch");
  if (function == nullptr) {
    return;
  }
  for (llvm::CallInst* call : calls_of(module, function->getName())) {
    call->setCallingConv(llvm::CallingConv::PreserveNone);
    call->setTailCallKind(llvm::CallInst::TCK_NoTail);
  }
  function->setCallingConv(llvm::CallingConv::PreserveNone);
  function->setLinkage(llvm::GlobalValue::InternalLinkage);
  function->setAttributes({});
  function->addFnAttr(llvm::Attribute::Naked);
  function->addFnAttr(llvm::Attribute::NoInline);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr(llvm::Attribute::OptimizeNone);
  function->setAlignment(llvm::Align(64));
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(module.getContext(), "", function));
  builder.CreateCall(llvm::InlineAsm::get(
      llvm::FunctionType::get(builder.getVoidTy(), false),
      module.getTargetTriple().isX86() ? x86_switch : arm_switch, "",
      /*hasSideEffects=*/true));
  builder.CreateUnreachable();
}

}  // namespace metalloid::compiler::cpu
