// Gives the kernel the parameters of a launch, and each thread its place.
//
//   define void @msl.kernel(ptr %y, ptr %scale) {
//     %i = call i64 @__msl_built_in(i32 0, i32 0)
//
// becomes
//
//   define ptx_kernel void @msl_k(ptr byval(Geometry) %geometry,
//                                 ptr noalias %y, ptr byval([4 x i8]) %scale) {
//     %is_wanted = call i1 @__msl_cuda_locate(ptr %geometry, ptr %place)
//     br i1 %is_wanted, label %kernel, label %surplus
//   kernel:
//     %i = load i64, ptr %place
#include "compiler/cuda/add_entry_point.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/cuda/launch_facts.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"
#include "prelude/cuda/interface.h"
#include "prelude/entry/faults.h"

namespace metalloid::compiler::cuda {
namespace {

using __rt::cuda::Place;

constexpr unsigned exported_scalar_count =
    sizeof(__rt::cuda::Scalars) / sizeof(uint32_t);
constexpr uint64_t max_block_size = 1024;

/// `noalias` lets an access move across a barrier, so writable memory has it
/// only where no thread can wait for another's stores.
bool shares_stores(const msl::EntryTraits& traits) {
  return traits.barriers || traits.simd_operations || traits.atomics ||
         traits.volatile_accesses || traits.spins;
}

class EntryBuilder {
 public:
  EntryBuilder(llvm::Module& module, const msl::Entry& entry,
               const msl::Variant& variant)
      : module_(module),
        entry_(entry),
        variant_(variant),
        builder_(module.getContext()) {
    for (size_t index = 0; index < entry.parameters.size(); ++index) {
      if (!entry.parameters[index].built_in) {
        bound_.push_back(index);
      }
    }
  }

  void build() {
    declare();
    llvm::Function& kernel = *module_.getFunction(kernel_symbol);
    llvm::BasicBlock* body = &kernel.getEntryBlock();
    auto* start = llvm::BasicBlock::Create(module_.getContext(), "", function_);
    for (llvm::Instruction& each : llvm::make_early_inc_range(*body)) {
      if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&each);
          local != nullptr && local->isStaticAlloca()) {
        local->moveBefore(*start, start->end());
      }
    }
    function_->setSubprogram(kernel.getSubprogram());
    kernel.setSubprogram(nullptr);
    function_->splice(function_->end(), &kernel);
    builder_.SetInsertPoint(start);
    pass_arguments(kernel);
    kernel.eraseFromParent();

    llvm::Value* is_wanted = locate();
    replace_live_lanes(is_wanted);
    auto* surplus =
        llvm::BasicBlock::Create(module_.getContext(), "surplus", function_);
    builder_.CreateCondBr(is_wanted, body, surplus);
    builder_.SetInsertPoint(surplus);
    builder_.CreateRetVoid();
    for (llvm::CallInst* call : calls_of(module_, "__msl_built_in")) {
      builder_.SetInsertPoint(call);
      call->replaceAllUsesWith(
          built_in(static_cast<msl::BuiltIn>(constant_argument(*call, 0)),
                   constant_argument(*call, 1)));
      call->eraseFromParent();
    }
  }

 private:
  static uint64_t constant_argument(const llvm::CallInst& call, unsigned at) {
    return llvm::cast<llvm::ConstantInt>(call.getArgOperand(at))
        ->getZExtValue();
  }

  uint64_t guard_bytes() const {
    return sizeof(__rt::Guards) +
           entry_.parameters.size() * sizeof(__rt::Bounds);
  }

  bool is_exported() const { return variant_.export_tag != 0; }

  llvm::Argument* argument(size_t position) const {
    return function_->getArg(position + (is_exported() ? 0 : 1));
  }

  llvm::Type* bytes(uint64_t count) {
    return llvm::ArrayType::get(builder_.getInt8Ty(), count);
  }

  void pass_by_value(llvm::Argument& argument, uint64_t size_bytes,
                     uint64_t alignment_bytes) {
    llvm::AttrBuilder attributes(module_.getContext());
    attributes.addByValAttr(bytes(size_bytes))
        .addAlignmentAttr(alignment_bytes)
        .addAttribute("nvvm.grid_constant");
    argument.addAttrs(attributes);
  }

  void describe_buffer(llvm::Argument& argument, size_t index) {
    const msl::EntryParameter& parameter = entry_.parameters[index];
    const msl::ParameterType& type = parameter.type;
    const uint8_t passing = variant_.passing_of(index);
    llvm::LLVMContext& context = module_.getContext();
    if (type.is_enabled) {
      argument.addAttr(llvm::Attribute::get(context, parameter_attribute,
                                            std::to_string(index)));
    }
    if (passing == msl::Variant::by_address) {
      argument.addAttr(llvm::Attribute::getWithAlignment(
          context, llvm::Align(type.alignment_bytes)));
    }
    if (passing == msl::Variant::if_small) {
      pass_by_value(argument, type.size_bytes, type.alignment_bytes);
    } else if (passing != msl::Variant::by_address) {
      pass_by_value(argument, uint64_t{1} << passing,
                    std::max<uint64_t>(type.alignment_bytes, 16));
    } else if (variant_.is_distinct &&
               (!shares_stores(entry_.traits) ||
                (type.is_const && !parameter.is_written))) {
      argument.addAttr(llvm::Attribute::NoAlias);
    }
  }

  void declare() {
    llvm::SmallVector<llvm::Type*> types;
    if (!is_exported()) {
      types.push_back(builder_.getPtrTy());
    }
    for (const size_t index : bound_) {
      types.push_back(is_buffer(entry_.parameters[index])
                          ? static_cast<llvm::Type*>(builder_.getPtrTy())
                          : builder_.getInt64Ty());
    }
    if (is_exported()) {
      types.append(exported_scalar_count +
                       (variant_.is_unchecked ? 0 : guard_bytes() / 4),
                   builder_.getInt32Ty());
    } else {
      types.push_back(builder_.getPtrTy());
    }
    const std::string symbol =
        msl::cuda_symbol(entry_.name, variant_.export_tag);
    if (llvm::GlobalValue* namesake = module_.getNamedValue(symbol)) {
      namesake->setName(symbol + ".own");
    }
    function_ = llvm::Function::Create(
        llvm::FunctionType::get(builder_.getVoidTy(), types, false),
        llvm::GlobalValue::ExternalLinkage, symbol, module_);
    function_->setCallingConv(llvm::CallingConv::PTX_Kernel);
    function_->setConvergent();
    function_->setDoesNotThrow();
    // Without a bound, the assembler takes the registers that it wants.
    const auto [x, y, z] = variant_.group_size;
    const uint64_t bound = variant_.launch_bound != 0 ? variant_.launch_bound
                           : entry_.max_group_size != 0
                               ? std::min(entry_.max_group_size, max_block_size)
                               : uint64_t{x} * y * z;
    if (bound != 0) {
      function_->addFnAttr("nvvm.maxntid", std::to_string(bound));
    }
    if (!is_exported()) {
      pass_by_value(*function_->getArg(0), sizeof(__rt::Geometry),
                    alignof(__rt::Geometry));
      pass_by_value(*std::prev(function_->arg_end()), guard_bytes(),
                    alignof(__rt::Guards));
    }
    for (size_t position = 0; position < bound_.size(); ++position) {
      if (is_buffer(entry_.parameters[bound_[position]])) {
        describe_buffer(*argument(position), bound_[position]);
      }
    }
  }

  void pass_arguments(llvm::Function& kernel) {
    llvm::GlobalVariable* host_sized = nullptr;
    for (size_t position = 0; position < bound_.size(); ++position) {
      llvm::Value* address = argument(position);
      if (is_host_sized_memory(entry_.parameters[bound_[position]])) {
        // The first has the offset 0, and so a constant address. The others'
        // are multiples of 16.
        llvm::Value* offset = host_sized == nullptr
                                  ? builder_.getInt64(0)
                                  : builder_.CreateAnd(address, ~uint64_t{15});
        if (host_sized == nullptr) {
          host_sized = new llvm::GlobalVariable(
              module_, bytes(0), false, llvm::GlobalValue::ExternalLinkage,
              nullptr, "__msl_host_sized", nullptr,
              llvm::GlobalValue::NotThreadLocal, threadgroup_space);
          host_sized->setAlignment(llvm::Align(16));
        }
        address = builder_.CreateAddrSpaceCast(
            builder_.CreatePtrAdd(host_sized, offset), builder_.getPtrTy());
      }
      kernel.getArg(position)->replaceAllUsesWith(address);
    }
  }

  llvm::Value* new_local(uint64_t size_bytes) {
    llvm::AllocaInst* local = builder_.CreateAlloca(bytes(size_bytes));
    local->setAlignment(llvm::Align(8));
    return local;
  }

  llvm::Value* call_runtime(llvm::StringRef name, llvm::Value* from,
                            llvm::Value* to) {
    return builder_.CreateCall(
        declare_operation(module_, name, builder_.getInt1Ty(),
                          {from->getType(), to->getType()}),
        {from, to});
  }

  /// Fills the place, and gives whether this thread is part of the grid.
  llvm::Value* locate() {
    place_ = new_local(sizeof(Place));
    if (!is_exported()) {
      return call_runtime("__msl_cuda_locate", function_->getArg(0), place_);
    }
    llvm::Value* scalars = new_local(sizeof(__rt::cuda::Scalars));
    llvm::Value* geometry = new_local(sizeof(__rt::Geometry));
    for (unsigned index = 0; index < exported_scalar_count; ++index) {
      builder_.CreateStore(
          argument(bound_.size() + index),
          builder_.CreateConstGEP1_32(builder_.getInt32Ty(), scalars, index));
    }
    llvm::Value* is_in_grid =
        call_runtime("__msl_cuda_read_geometry", scalars, geometry);
    return builder_.CreateAnd(
        is_in_grid, call_runtime("__msl_cuda_locate", geometry, place_));
  }

  void replace_live_lanes(llvm::Value* is_wanted) {
    llvm::Value* all = builder_.getInt32(~0U);
    llvm::Value* lanes = variant_.has_whole_simdgroups ? all : nullptr;
    for (llvm::CallInst* call : calls_of(module_, "__msl_live_lanes")) {
      if (lanes == nullptr && !call->use_empty()) {
        lanes = builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync,
                                         {all, is_wanted});
      }
      if (lanes != nullptr) {
        call->replaceAllUsesWith(lanes);
      }
      call->eraseFromParent();
    }
  }

  llvm::Value* field(size_t offset_bytes, uint64_t axis = 0) {
    return builder_.CreateLoad(
        builder_.getInt64Ty(),
        builder_.CreatePtrAdd(place_,
                              builder_.getInt64(offset_bytes + 8 * axis)));
  }

  llvm::Value* small_field(size_t offset_bytes, uint64_t axis = 0) {
    return builder_.CreateTrunc(field(offset_bytes, axis),
                                builder_.getInt32Ty());
  }

  /// How many SIMD groups or quads a group of this size has.
  llvm::Value* parts_of(size_t size, uint32_t width) {
    llvm::Value* volume = builder_.CreateMul(
        builder_.CreateMul(small_field(size, 0), small_field(size, 1)),
        small_field(size, 2));
    return builder_.CreateUDiv(
        builder_.CreateAdd(volume, builder_.getInt32(width - 1)),
        builder_.getInt32(width));
  }

  llvm::Value* scalar_built_in(msl::BuiltIn which) {
    using enum msl::BuiltIn;
    llvm::Value* index = small_field(offsetof(Place, index));
    switch (which) {
      case thread_index_in_threadgroup:
        return index;
      case thread_index_in_simdgroup:
        return builder_.CreateAnd(index, 31);
      case simdgroup_index_in_threadgroup:
        return builder_.CreateLShr(index, 5);
      case simdgroups_per_threadgroup:
        return parts_of(offsetof(Place, size), 32);
      case dispatch_simdgroups_per_threadgroup:
        return parts_of(offsetof(Place, full_size), 32);
      case thread_index_in_quadgroup:
        return builder_.CreateAnd(index, 3);
      case quadgroup_index_in_threadgroup:
        return builder_.CreateLShr(index, 2);
      case quadgroups_per_threadgroup:
        return parts_of(offsetof(Place, size), 4);
      case dispatch_quadgroups_per_threadgroup:
        return parts_of(offsetof(Place, full_size), 4);
      case threads_per_simdgroup:
      case thread_execution_width:
        return builder_.getInt32(32);
      default:
        llvm_unreachable("It has axes.");
    }
  }

  llvm::Value* built_in(msl::BuiltIn which, uint64_t axis) {
    using enum msl::BuiltIn;
    switch (which) {
      case thread_position_in_grid:
        return field(offsetof(Place, position), axis);
      case threads_per_grid:
      case grid_size:
        return field(offsetof(Place, threads), axis);
      case grid_origin:
        return builder_.getInt64(0);
      case threadgroup_position_in_grid:
        return field(offsetof(Place, group), axis);
      case threadgroups_per_grid:
        return field(offsetof(Place, groups), axis);
      case thread_position_in_threadgroup:
        return field(offsetof(Place, local), axis);
      case threads_per_threadgroup:
        return field(offsetof(Place, size), axis);
      case dispatch_threads_per_threadgroup:
        return field(offsetof(Place, full_size), axis);
      default:
        return axis == 0 ? builder_.CreateZExt(scalar_built_in(which),
                                               builder_.getInt64Ty())
                         : builder_.getInt64(0);
    }
  }

  llvm::Module& module_;
  const msl::Entry& entry_;
  const msl::Variant& variant_;
  llvm::IRBuilder<> builder_;

  /// The parameters of the entry that are no built-ins.
  llvm::SmallVector<size_t> bound_;
  llvm::Function* function_ = nullptr;
  llvm::Value* place_ = nullptr;
};

}  // namespace

void add_entry_point(llvm::Module& module, const msl::Entry& entry,
                     const msl::Variant& variant) {
  EntryBuilder(module, entry, variant).build();
}

void bound_thread_numbers(llvm::Module& module, const msl::Variant& variant) {
  std::array<uint32_t, 3> block = {variant.group_size[0], variant.group_size[1],
                                   variant.group_size[2]};
  if (variant.computes_numbering) {
    block = {block[0] * block[1] * block[2], 1, 1};
  }
  for (size_t axis = 0; axis < 3 && block[0] != 0; ++axis) {
    for (llvm::CallInst* read :
         calls_of(module,
                  std::string("llvm.nvvm.read.ptx.sreg.tid.") + "xyz"[axis])) {
      read->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, block[axis])});
    }
  }
}

void mark_unchanging_buffers(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.getCallingConv() != llvm::CallingConv::PTX_Kernel) {
      continue;
    }
    for (llvm::Argument& buffer : function.args()) {
      if (buffer.getType()->isPointerTy() && !buffer.hasByValAttr() &&
          buffer.onlyReadsMemory()) {
        buffer.addAttr(llvm::Attribute::NoAlias);
      }
    }
  }
}

}  // namespace metalloid::compiler::cuda
