#include "compiler/cuda/launch_facts.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>

#include <numeric>

namespace metalloid::compiler::cuda {
namespace {

constexpr int64_t max_offset_bytes = 1 << 20;

std::optional<uint32_t> parameter_of(const llvm::Argument& argument) {
  const llvm::Attribute attribute =
      argument.getParent()->getAttributes().getParamAttr(argument.getArgNo(),
                                                         parameter_attribute);
  uint32_t number = 0;
  if (!attribute.isValid() ||
      attribute.getValueAsString().getAsInteger(10, number)) {
    return std::nullopt;
  }
  return number;
}

uint64_t value_bytes_of(const llvm::Argument& argument) {
  return argument.getPassPointeeByValueCopySize(
      argument.getParent()->getDataLayout());
}

/// Counts through the host values of all the arguments.
uint64_t word_at(const llvm::Argument& argument, uint64_t offset_bytes) {
  uint64_t words = offset_bytes / 4;
  for (const unsigned earlier : llvm::seq(argument.getArgNo())) {
    words += llvm::divideCeil(
        value_bytes_of(*argument.getParent()->getArg(earlier)), 4);
  }
  return words;
}

}  // namespace

llvm::Function& entry_point_of(llvm::Module& module) {
  return *llvm::find_if(module, [](const llvm::Function& function) {
    return function.getCallingConv() == llvm::CallingConv::PTX_Kernel;
  });
}

std::optional<msl::Supposition> LaunchFacts::supposition_about(
    const llvm::Value* value) const {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
  llvm::APInt offset(64, 0);
  int64_t stride = 0;
  if (load != nullptr) {
    if (!load->isSimple() || !load->getType()->isIntegerTy() ||
        !llvm::is_contained({8U, 16U, 32U, 64U},
                            load->getType()->getIntegerBitWidth())) {
      return std::nullopt;
    }
    value = load->getPointerOperand();
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
    for (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(value);
         step != nullptr &&
         step->collectOffset(load->getDataLayout(), 64, indices, offset);
         step = llvm::dyn_cast<llvm::GEPOperator>(value)) {
      value = step->getPointerOperand();
    }
    for (const auto& [index, scale] : indices) {
      stride = std::gcd(stride, scale.getSExtValue());
    }
  }
  const auto* argument = llvm::dyn_cast<llvm::Argument>(value);
  const auto parameter =
      argument != nullptr ? parameter_of(*argument) : std::nullopt;
  if (!parameter || argument->hasByValAttr() != (load != nullptr)) {
    return std::nullopt;
  }
  msl::Supposition supposition = {.parameter = *parameter};
  uint64_t permissions = variant_.aligned_parameters;
  supposition.permission = *parameter % 64;
  if (load != nullptr) {
    supposition.size_bytes = load->getType()->getIntegerBitWidth() / 8;
    if (stride > max_offset_bytes ||
        (stride != 0 && stride < supposition.size_bytes)) {
      return std::nullopt;
    }
    supposition.stride_bytes = stride;
    supposition.offset_bytes = stride != 0
                                   ? llvm::mod(offset.getSExtValue(), stride)
                                   : offset.getLimitedValue(max_offset_bytes);
    if (supposition.offset_bytes + supposition.size_bytes >
        value_bytes_of(*argument)) {
      return std::nullopt;
    }
    permissions = variant_.divisible_integers;
    supposition.permission = word_at(*argument, supposition.offset_bytes) % 64;
  }
  if ((permissions >> supposition.permission & 1) == 0) {
    return std::nullopt;
  }
  return supposition;
}

void LaunchFacts::note(const llvm::Value* value, uint64_t zero_bits) {
  msl::Supposition added = supposition_about(value).value();
  for (msl::Supposition& known : notes.suppositions) {
    if (known.parameter == added.parameter &&
        known.offset_bytes == added.offset_bytes &&
        known.stride_bytes == added.stride_bytes &&
        known.size_bytes == added.size_bytes) {
      known.zero_bits |= zero_bits;
      return;
    }
  }
  added.zero_bits = zero_bits;
  notes.suppositions.push_back(added);
}

void LaunchFacts::suppose_round(llvm::Value* value, unsigned zeros) {
  const uint64_t multiple = uint64_t{1} << zeros;
  note(value, multiple - 1);
  if (auto* buffer = llvm::dyn_cast<llvm::Argument>(value)) {
    buffer->addAttr(llvm::Attribute::getWithAlignment(value->getContext(),
                                                      llvm::Align(multiple)));
    return;
  }
  const unsigned width = value->getType()->getIntegerBitWidth();
  auto* rounded = llvm::BinaryOperator::CreateAnd(
      value, llvm::ConstantInt::get(
                 value->getType(),
                 llvm::APInt::getBitsSetFrom(width, std::min(zeros, width))));
  rounded->insertAfter(llvm::cast<llvm::Instruction>(value));
  value->replaceUsesWithIf(
      rounded, [&](const llvm::Use& use) { return use.getUser() != rounded; });
}

}  // namespace metalloid::compiler::cuda
