#include "compiler/cuda/fusion/tiles.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/cuda/memory/addresses.h"
#include "compiler/passes/function_analyses.h"
#include "compiler/passes/kernel.h"

namespace metalloid::compiler::cuda {
namespace {

/// A copy at a multiple of this has its first's alignment, and its banks.
constexpr uint64_t copy_step_bytes = 128;
constexpr uint64_t max_offset_bytes = 1 << 16;

uint64_t size_of(const llvm::GlobalVariable& variable) {
  return variable.getDataLayout().getTypeAllocSize(variable.getValueType());
}

/// From its address to the end of what it touches.
std::optional<uint64_t> bytes_spanned_at(const llvm::Use& pointer) {
  auto* user = llvm::cast<llvm::Instruction>(pointer.getUser());
  auto* call = llvm::dyn_cast<llvm::CallInst>(user);
  if (call == nullptr) {
    return user->getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(user));
  }
  const auto* bulk = llvm::dyn_cast<llvm::MemIntrinsic>(call);
  const auto* count = llvm::dyn_cast<llvm::ConstantInt>(
      bulk != nullptr ? bulk->getLength()
                      : call->getArgOperand(pointer.getOperandNo() + 1));
  if (count == nullptr || count->uge(max_offset_bytes)) {
    return std::nullopt;
  }
  if (bulk != nullptr) {
    return count->getZExtValue();
  }
  const bool is_narrow = call->getCalledOperand()->getName().ends_with("16");
  return (7 * count->getZExtValue() + 8) * (is_narrow ? 2 : 4);
}

/// Of an address's distance from its variable.
llvm::ConstantRange offsets_of(llvm::Value* address,
                               FunctionAnalyses& analyses) {
  const llvm::DataLayout& layout = analyses.evolution.getDataLayout();
  llvm::ConstantRange offsets(llvm::APInt(64, 0));
  address = address->stripPointerCasts();
  while (auto* step = llvm::dyn_cast<llvm::GEPOperator>(address)) {
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
    llvm::APInt constant(64, 0);
    if (!step->collectOffset(layout, 64, indices, constant)) {
      break;
    }
    offsets = offsets.add(constant);
    for (const auto& [index, scale] : indices) {
      const llvm::ConstantRange values =
          analyses.evolution.getSignedRange(analyses.evolution.getSCEV(index))
              .intersectWith(llvm::ConstantRange::fromKnownBits(
                  llvm::computeKnownBits(index, layout), true));
      offsets = offsets.add(values.sextOrTrunc(64).multiply(scale));
    }
    address = step->getPointerOperand()->stripPointerCasts();
  }
  return llvm::isa<llvm::GlobalVariable>(address)
             ? offsets
             : llvm::ConstantRange::getFull(64);
}

/// The other functions keep `old`.
void replace_within(llvm::Function& function, llvm::GlobalVariable& old,
                    llvm::GlobalVariable& fresh) {
  llvm::convertUsersOfConstantsToInstructions({&old}, &function);
  old.replaceUsesWithIf(&fresh, [&](const llvm::Use& use) {
    const auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
    return user != nullptr && user->getFunction() == &function;
  });
}

}  // namespace

std::optional<Tiles> Tiles::of(llvm::Function& function) {
  FunctionAnalyses analyses(function);
  std::vector<std::pair<Tile, llvm::Use*>> spans;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const auto [use, writes] : pointers_accessed_by(instruction)) {
      const auto objects = objects_of(use->get());
      if (llvm::all_of(objects, is_outside_threadgroup)) {
        continue;
      }
      if (objects.size() != 1 || !llvm::isa<llvm::GlobalVariable>(objects[0])) {
        return std::nullopt;
      }
      llvm::GlobalVariable* variable =
          function.getParent()->getNamedGlobal(objects[0]->getName());
      if (variable == nullptr) {
        return std::nullopt;
      }
      Tile span = {variable, 0, size_of(*variable)};
      if (variable->isDeclaration()) {
        const llvm::ConstantRange offsets = offsets_of(use->get(), analyses);
        const std::optional<uint64_t> bytes = bytes_spanned_at(*use);
        if (!bytes || offsets.getUnsignedMax().uge(max_offset_bytes)) {
          return std::nullopt;
        }
        span.start_bytes = offsets.getUnsignedMin().getZExtValue();
        span.end_bytes = offsets.getUnsignedMax().getZExtValue() + *bytes;
      }
      spans.emplace_back(span, use);
    }
  }

  std::ranges::stable_sort(spans, {}, [](const auto& each) {
    return std::pair(each.first.variable->getName(), each.first.start_bytes);
  });
  Tiles all;
  for (const auto& [span, use] : spans) {
    if (all.tiles_.empty() || all.tiles_.back().variable != span.variable ||
        all.tiles_.back().end_bytes <= span.start_bytes) {
      all.tiles_.push_back(span);
    }
    Tile& tile = all.tiles_.back();
    tile.end_bytes = std::max(tile.end_bytes, span.end_bytes);
    llvm::LLVMContext& context = function.getContext();
    use->set(llvm::GetElementPtrInst::Create(
        llvm::Type::getInt8Ty(context), use->get(),
        {llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), 0)}, "tile",
        llvm::cast<llvm::Instruction>(use->getUser())->getIterator()));
    all.steps_[use->get()] = all.size() - 1;
  }
  for (const llvm::GlobalVariable& each : function.getParent()->globals()) {
    if (each.getAddressSpace() == threadgroup_space) {
      all.declared_bytes_ += llvm::alignTo(size_of(each), 16);
    }
  }
  return all;
}

std::optional<size_t> Tiles::tile_entered_by(const llvm::Value* value) const {
  const auto found = steps_.find(value);
  return found != steps_.end() ? std::optional(found->second) : std::nullopt;
}

llvm::MapVector<llvm::GlobalVariable*, uint64_t> Tiles::place_copies(
    const Tiling& tiling, llvm::ArrayRef<Axes> axes,
    std::vector<std::vector<int64_t>>& distances) const {
  llvm::MapVector<llvm::GlobalVariable*, uint64_t> sizes;
  for (const Tile& tile : tiles_) {
    sizes[tile.variable] = tile.end_bytes;
  }
  for (const auto [index, tile] : llvm::enumerate(tiles_)) {
    distances.push_back({0});
    while (distances.back().size() < tiling.copies(axes[index])) {
      uint64_t& size_bytes = sizes[tile.variable];
      const uint64_t distance =
          llvm::alignTo(size_bytes - tile.start_bytes, copy_step_bytes);
      distances.back().push_back(static_cast<int64_t>(distance));
      size_bytes = tile.end_bytes + distance;
    }
  }
  return sizes;
}

uint64_t Tiles::bytes_needed(const Tiling& tiling,
                             llvm::ArrayRef<Axes> axes) const {
  std::vector<std::vector<int64_t>> distances;
  uint64_t total = declared_bytes_;
  for (const auto& [variable, size] : place_copies(tiling, axes, distances)) {
    total += llvm::alignTo(size - size_of(*variable), copy_step_bytes);
  }
  return total;
}

std::vector<std::vector<int64_t>> Tiles::lay_out(
    llvm::Function& function, const Tiling& tiling,
    llvm::ArrayRef<Axes> axes) const {
  std::vector<std::vector<int64_t>> distances;
  for (const auto& [variable, size] : place_copies(tiling, axes, distances)) {
    llvm::Type* type = llvm::ArrayType::get(
        llvm::Type::getInt8Ty(function.getContext()), size);
    if (!variable->isDeclaration()) {
      variable->setAlignment(
          variable->getDataLayout().getPreferredAlign(variable));
      variable->replaceInitializer(llvm::UndefValue::get(type));
      continue;
    }
    auto* own = new llvm::GlobalVariable(
        *function.getParent(), type, false, llvm::GlobalValue::InternalLinkage,
        llvm::UndefValue::get(type), "fused_tiles", nullptr,
        llvm::GlobalValue::NotThreadLocal, threadgroup_space);
    own->setAlignment(variable->getAlign());
    replace_within(function, *variable, *own);
  }
  return distances;
}

}  // namespace metalloid::compiler::cuda
