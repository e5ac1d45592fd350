// Computes each built-in from the thread's lane and from the built-ins of its
// vector's first lane, with whatever is known of their bits in plain sight.
//
//   %x = call i64 @__msl_built_in(i32 0, i32 0)
//   =>
//   %first = call i64 @__msl_built_in(i32 0, i32 0)
//   %x = zext ((trunc %first & -32) + call i32 @__cpu_vector_lane())
#include "compiler/cpu/lanes/passes.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Value;
using msl::BuiltIn;

constexpr uint32_t max_group_threads = 1024;

class Numberer : llvm::IRBuilder<> {
 public:
  Numberer(llvm::Function& kernel, const Numbering& numbering)
      : IRBuilder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()),
        numbering_(numbering),
        lane_(vector_lane(*this, numbering.width)) {
    // Not before an instruction that is about to be replaced.
    SetInsertPoint(llvm::cast<llvm::Instruction>(CreateFreeze(lane_)));
    SetCurrentDebugLocation({});
    const auto [x, y, z] = numbering.group_size;
    const uint64_t threads =
        x != 0 ? llvm::PowerOf2Ceil(uint64_t{x} * y * z) : max_group_threads;
    index_ = in_vector(word(BuiltIn::thread_index_in_threadgroup, 0), threads);
  }

  Value* simdgroup_lane() { return CreateAnd(index_, 31); }

  Value* built_in(BuiltIn which, unsigned axis) {
    const auto wide = [&](Value* value) {
      return CreateZExt(value, getInt64Ty());
    };
    const auto on_x = [&](Value* value) {
      return axis == 0 ? wide(value) : getInt64(0);
    };
    switch (which) {
      case BuiltIn::thread_position_in_grid:
        return wide(position(axis));
      case BuiltIn::thread_position_in_threadgroup:
        return wide(local(axis));
      case BuiltIn::thread_index_in_threadgroup:
        return on_x(index_);
      case BuiltIn::thread_index_in_simdgroup:
        return on_x(simdgroup_lane());
      case BuiltIn::simdgroup_index_in_threadgroup:
        return on_x(CreateLShr(index_, 5));
      case BuiltIn::thread_index_in_quadgroup:
        return on_x(CreateAnd(index_, 3));
      case BuiltIn::quadgroup_index_in_threadgroup:
        return on_x(CreateLShr(index_, 2));
      case BuiltIn::threads_per_simdgroup:
      case BuiltIn::thread_execution_width:
        return on_x(getInt32(32));
      default:
        return first(which, axis);
    }
  }

 private:
  bool is_in_rows() const {
    return numbering_.group_size[0] == 0 && !numbering_.is_computed;
  }

  Value* first(BuiltIn which, unsigned axis) {
    return call_pure(*this, operation::built_in, getInt64Ty(),
                     {getInt32(static_cast<uint32_t>(which)), getInt32(axis)});
  }

  Value* word(BuiltIn which, unsigned axis) {
    return CreateTrunc(first(which, axis), getInt32Ty());
  }

  /// For a start that is a multiple of the width, and below `limit` if given.
  Value* in_vector(Value* start, uint64_t limit = 0) {
    llvm::Type* type = start->getType();
    const uint64_t bits = (limit - 1) & -uint64_t{numbering_.width};
    return CreateAdd(
        CreateAnd(start, llvm::APInt(64, bits).trunc(bits_in(type))),
        CreateZExt(lane_, type));
  }

  Value* size(unsigned axis) {
    return numbering_.is_computed ? word(BuiltIn::threads_per_threadgroup, axis)
                                  : getInt32(numbering_.group_size[axis]);
  }

  Value* local(unsigned axis) {
    if (is_in_rows()) {
      Value* start = word(BuiltIn::thread_position_in_threadgroup, axis);
      return axis == 0 ? in_vector(start, max_group_threads)
                       : CreateAnd(start, max_group_threads - 1);
    }
    if (axis == 0) {
      return CreateURem(index_, size(0));
    }
    Value* row = CreateUDiv(index_, size(0));
    if (numbering_.group_size[2] == 1) {
      return axis == 1 ? row : getInt32(0);
    }
    return axis == 1 ? CreateURem(row, size(1)) : CreateUDiv(row, size(1));
  }

  Value* position(unsigned axis) {
    Value* start = first(BuiltIn::thread_position_in_grid, axis);
    if (!numbering_.is_wide) {
      start = CreateTrunc(start, getInt32Ty());
    }
    if (is_in_rows()) {
      return axis == 0 ? in_vector(start) : start;
    }
    llvm::Type* type = start->getType();
    Value* group =
        CreateTrunc(first(BuiltIn::threadgroup_position_in_grid, axis), type);
    Value* full = numbering_.is_computed
                      ? word(BuiltIn::dispatch_threads_per_threadgroup, axis)
                      : size(axis);
    Value* origin = CreateMul(group, CreateZExt(full, type));
    return CreateAdd(origin, CreateZExt(local(axis), type));
  }

  const Numbering& numbering_;
  Value* lane_;
  Value* index_;
};

const NamedPass number_lanes_pass("number-lanes", [](llvm::Module& module) {
  number_lanes(module, {});
});

}  // namespace

void number_lanes(llvm::Module& module, const Numbering& numbering) {
  const std::vector<llvm::Instruction*> instructions = instructions_of(module);
  Numberer numberer(kernel_of(module), numbering);
  for (llvm::Instruction* call : instructions) {
    if (callee_of(call) == operation::lane) {
      replace_and_erase(*call, numberer.simdgroup_lane());
    } else if (callee_of(call) == operation::built_in) {
      const auto which = static_cast<BuiltIn>(
          llvm::cast<llvm::ConstantInt>(call->getOperand(0))->getZExtValue());
      Value* axis = call->getOperand(1);
      llvm::IRBuilder<> builder(call);
      Value* value = nullptr;
      for (const unsigned each : {2, 1, 0}) {
        Value* is_this = builder.CreateICmpEQ(axis, builder.getInt32(each));
        if (is_this != builder.getFalse()) {
          Value* own = numberer.built_in(which, each);
          value = value == nullptr ? own
                                   : builder.CreateSelect(is_this, own, value);
        }
      }
      replace_and_erase(*call, value);
    }
  }
}

}  // namespace metalloid::compiler::cpu
