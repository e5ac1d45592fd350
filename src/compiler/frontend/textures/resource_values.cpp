#include "compiler/frontend/textures/resource_values.h"

#include <cstddef>

#include "base/format.h"
#include "compiler/passes/toolbox.h"
#include "compiler/resources.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

llvm::Argument* address_at(llvm::Function& kernel, const msl::Entry& entry,
                           size_t position) {
  return kernel.getArg(
      llvm::count_if(llvm::ArrayRef(entry.parameters).take_front(position),
                     [](const auto& each) { return !each.built_in; }));
}

}  // namespace

ResourceStates::ResourceStates(Constants& constants) {
  if (auto given = constants.extract(std::string(msl::resource_states))) {
    given_ = std::move(given.mapped());
  }
}

uint32_t ResourceStates::state_of(const msl::Entry& entry,
                                  size_t position) const {
  const uint64_t* state = position < given_.size()
                              ? std::get_if<uint64_t>(&given_[position].value)
                              : nullptr;
  return state != nullptr ? static_cast<uint32_t>(*state)
                          : likeliest_state(entry.parameters[position]);
}

void ResourceStates::size_texels(msl::Entry& entry) const {
  for (auto [position, parameter] : llvm::enumerate(entry.parameters)) {
    if (is_texture(parameter)) {
      const __rt::TexelFormat format = {state_of(entry, position)};
      parameter.type.size_bytes = std::max(format.bytes(), 1U);
    }
  }
}

llvm::Value* ResourceStates::build(llvm::IRBuilder<>& builder,
                                   const msl::Entry& entry,
                                   size_t position) const {
  using Layout = __rt::TextureLayout;
  const msl::EntryParameter& parameter = entry.parameters[position];
  llvm::Value* state = builder.getInt32(state_of(entry, position));
  if (is_sampler(parameter)) {
    llvm::Value* sampler = builder.CreateAlloca(state->getType());
    builder.CreateStore(state, sampler);
    return sampler;
  }
  llvm::Function& kernel = *builder.GetInsertBlock()->getParent();
  llvm::AllocaInst* image = builder.CreateAlloca(
      llvm::ArrayType::get(builder.getInt8Ty(), sizeof(__rt::Image)));
  image->setAlignment(llvm::Align(alignof(__rt::Image)));
  const auto at = [&](llvm::Value* start, size_t offset) {
    return builder.CreateConstGEP1_64(builder.getInt8Ty(), start, offset);
  };
  llvm::Value* layout =
      address_at(kernel, entry, layout_position(entry, position));
  const auto copy = [&](size_t offset, llvm::Type* type) {
    llvm::Value* value = llvm::Constant::getNullValue(type);
    if (parameter.type.is_enabled) {
      value = builder.CreateLoad(type, at(layout, offset));
    }
    builder.CreateStore(value, at(image, offset));
  };
  copy(offsetof(Layout, slice_texels), builder.getInt64Ty());
  for (const size_t offset :
       {offsetof(Layout, row_texels), offsetof(Layout, width),
        offsetof(Layout, height), offsetof(Layout, depth)}) {
    copy(offset, builder.getInt32Ty());
  }
  builder.CreateStore(state, at(image, offsetof(Layout, format)));
  builder.CreateStore(builder.getInt32(position),
                      at(image, offsetof(Layout, parameter)));
  builder.CreateStore(address_at(kernel, entry, position),
                      at(image, offsetof(__rt::Image, texels)));
  return image;
}

void check_texture_atomics(const Kernel& kernel) {
  const auto calls = calls_of(*kernel.module, "__msl_atomic_on_other_format");
  if (calls.empty()) {
    return;
  }
  const auto* position =
      llvm::dyn_cast<llvm::ConstantInt>(calls.front()->getArgOperand(0));
  if (position == nullptr) {
    throw CompileError(formatted(
        "[compile] '{}' has atomics on a texture that it chooses as it runs, "
        "and whose format may have none. Name the texture in each call.",
        kernel.entry.name));
  }
  throw ArgumentError(formatted(
      "[launch] '{}' has atomics on '{}', which need the format r32uint or "
      "r32sint. Give an array of uint32 or int32 with one channel.",
      kernel.entry.name,
      kernel.entry.parameters.at(position->getZExtValue()).declaration));
}

}  // namespace metalloid::compiler
