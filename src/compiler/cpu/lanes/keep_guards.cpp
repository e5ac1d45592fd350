// Sets aside the guards that the vectoriser tests once for a whole vector:
// those of plain accesses, with the same bounds in all lanes. The rest become
// branches.
//
//   %q = call ptr @__msl_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 site)
//   store float %x, ptr %q
//   =>
//   %q = call ptr @__cpu_guard(ptr %p, ptr %start, i64 %size, i64 4, i64 site)
//   store float %x, ptr %q
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Value;

bool is_evidently_uniform(const Value* value) {
  const llvm::StringRef name = callee_of(value);
  return llvm::isa<llvm::Constant, llvm::Argument>(value) ||
         name == operation::array_lead || name == operation::array_size ||
         (llvm::isa<llvm::BinaryOperator, llvm::GetElementPtrInst,
                    llvm::CastInst>(value) &&
          llvm::all_of(llvm::cast<llvm::User>(value)->operand_values(),
                       is_evidently_uniform));
}

const NamedPass keep_guards_pass("keep-guards", [](llvm::Module& module) {
  keep_guards(module, {}, [](const Value*) { return false; });
});

}  // namespace

void keep_guards(llvm::Module& module, const Arguments& arguments,
                 llvm::function_ref<bool(const Value*)> is_uniform) {
  llvm::SmallVector<llvm::CallInst*> kept;
  for (llvm::CallInst* guard : calls_of(module, operation::guard)) {
    const auto* access = llvm::cast<llvm::Instruction>(guard->user_back());
    const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(guard->getOperand(3));
    const bool is_plain = llvm::isa<llvm::MemIntrinsic>(access) ||
                          belongs_in_run(*access, arguments);
    if (is_plain && bytes != nullptr &&
        bytes->getValue().ule(max_split_bytes) &&
        llvm::all_of(llvm::drop_begin(guard->args()), [&](const Value* bound) {
          return is_evidently_uniform(bound) || is_uniform(bound);
        })) {
      kept.push_back(guard);
    }
  }
  for (llvm::CallInst* guard : kept) {
    llvm::IRBuilder<> builder(guard);
    llvm::SmallVector<Value*> operands(guard->args());
    for (Value*& pointer : llvm::MutableArrayRef(operands).take_front(2)) {
      pointer = builder.CreateAddrSpaceCast(pointer, builder.getPtrTy());
    }
    replace_and_erase(*guard, builder.CreateAddrSpaceCast(
                                  call_pure(builder, lane_operation::guard,
                                            builder.getPtrTy(), operands),
                                  guard->getType()));
  }
  lower_guards(module);
}

}  // namespace metalloid::compiler::cpu
