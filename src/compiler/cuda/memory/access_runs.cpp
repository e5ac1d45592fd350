#include "compiler/cuda/memory/access_runs.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

namespace metalloid::compiler::cuda {
namespace {

constexpr int64_t widest_bytes = 16;

/// An address, as variable parts and a constant.
struct Address {
  /// Equal for two addresses that differ in their constants alone.
  std::vector<uintptr_t> shape;
  int64_t offset_bytes = 0;

  /// The share of the offset that is added to a narrow index before it is
  /// extended. That sum may wrap, though not within an aligned run.
  int64_t wrapping_bytes = 0;
  bool has_narrow_index = false;
};

void add_index(Address& address, llvm::Value* index, int64_t scale) {
  using namespace llvm::PatternMatch;
  llvm::Value* narrow = nullptr;
  uintptr_t extension = 0;
  if (match(index, m_ZExtOrSExt(m_Value(narrow))) &&
      llvm::isa<llvm::Instruction>(index)) {
    if (address.has_narrow_index) {
      address.shape.insert(
          address.shape.end(),
          {reinterpret_cast<uintptr_t>(index), static_cast<uintptr_t>(scale)});
      return;
    }
    address.has_narrow_index = true;
    extension = llvm::cast<llvm::Instruction>(index)->getOpcode();
    index = narrow;
  }
  const llvm::APInt* constant = nullptr;
  llvm::Value* rest = nullptr;
  while (match(index, m_AddLike(m_Value(rest), m_APInt(constant))) &&
         constant->isSignedIntN(24)) {
    const int64_t bytes = constant->getSExtValue() * scale;
    address.offset_bytes += bytes;
    address.wrapping_bytes += extension != 0 ? bytes : 0;
    index = rest;
  }
  address.shape.insert(address.shape.end(),
                       {reinterpret_cast<uintptr_t>(index),
                        static_cast<uintptr_t>(scale), extension});
}

Address take_apart(llvm::Value* pointer, const llvm::DataLayout& layout) {
  Address address;
  // A long chain of steps would make this quadratic.
  for (int depth = 0; depth < 32; ++depth) {
    auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer);
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
    llvm::APInt offset(64, 0);
    if (step == nullptr || !step->collectOffset(layout, 64, indices, offset) ||
        !offset.isSignedIntN(48)) {
      break;
    }
    address.offset_bytes += offset.getSExtValue();
    for (const auto& [index, scale] : indices) {
      add_index(address, index, scale.getSExtValue());
    }
    pointer = step->getPointerOperand();
  }
  address.shape.push_back(reinterpret_cast<uintptr_t>(pointer));
  return address;
}

struct Access {
  llvm::Instruction* instruction;
  int64_t offset_bytes;
  int64_t wrapping_bytes;
  int64_t size_bytes;
};

/// The widest run that starts with the first of these, or one with no members.
AccessRun first_run(llvm::ArrayRef<Access> accesses,
                    const TrailingZeros& zeros) {
  const Access& first = accesses[0];
  const int64_t most = std::min(
      widest_bytes, int64_t{1} << zeros.of(
                        llvm::getLoadStorePointerOperand(first.instruction)));
  AccessRun run;
  size_t count = 0;
  int64_t end = 0;
  for (const Access& access : accesses) {
    const int64_t offset = access.offset_bytes - first.offset_bytes;
    const int64_t wrapping = access.wrapping_bytes - first.wrapping_bytes;
    if (offset > end || offset >= most || wrapping < 0 || wrapping > offset) {
      break;
    }
    end = std::max(end, offset + access.size_bytes);
    run.members.push_back({access.instruction, offset});
    if (run.members.size() == 1 || (end <= most && llvm::isPowerOf2_64(end))) {
      count = run.members.size();
      run.width =
          llvm::Align(std::min<uint64_t>(most, llvm::bit_floor<uint64_t>(end)));
    }
  }
  run.members.truncate(count);
  // Now, since a block is numbered anew for this after each change to it.
  run.earliest =
      *std::ranges::min_element(run.members, [](const auto& a, const auto& b) {
        return a.access->comesBefore(b.access);
      });
  return run;
}

bool is_plain_access(const llvm::Instruction& instruction) {
  const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
  return address != nullptr && !instruction.isVolatile() &&
         !instruction.isAtomic() &&
         !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address));
}

}  // namespace

std::vector<AccessRun> find_runs(llvm::BasicBlock& block,
                                 const TrailingZeros& zeros) {
  const llvm::DataLayout& layout = block.getDataLayout();
  std::map<std::vector<uintptr_t>, size_t> numbers;
  std::vector<std::vector<Access>> families;
  for (llvm::Instruction& instruction : block) {
    if (!is_plain_access(instruction)) {
      continue;
    }
    Address address =
        take_apart(llvm::getLoadStorePointerOperand(&instruction), layout);
    address.shape.push_back(instruction.getOpcode());
    const size_t number =
        numbers.try_emplace(address.shape, numbers.size()).first->second;
    families.resize(numbers.size());
    const auto size_bytes = static_cast<int64_t>(
        layout.getTypeStoreSize(llvm::getLoadStoreType(&instruction)));
    if (size_bytes != 0) {
      families[number].push_back({&instruction, address.offset_bytes,
                                  address.wrapping_bytes, size_bytes});
    }
  }

  std::vector<AccessRun> runs;
  for (std::vector<Access>& family : families) {
    std::ranges::stable_sort(family, {}, &Access::offset_bytes);
    for (llvm::ArrayRef<Access> rest = family; !rest.empty();) {
      AccessRun run = first_run(rest, zeros);
      rest = rest.drop_front(run.members.size());
      const bool is_one_place = run.members.back().offset_bytes == 0;
      if (!is_one_place ||
          run.width > llvm::getLoadStoreAlignment(run.members[0].access)) {
        runs.push_back(std::move(run));
      }
    }
  }
  return runs;
}

void align_run(const AccessRun& run) {
  const AccessRun::Member& earliest = run.earliest;
  llvm::Value* base = llvm::getLoadStorePointerOperand(earliest.access);
  for (const auto& [access, offset_bytes] : run.members) {
    llvm::setLoadStoreAlignment(
        access, std::max(llvm::getLoadStoreAlignment(access),
                         llvm::commonAlignment(run.width, offset_bytes)));
    if (access != earliest.access) {
      llvm::IRBuilder<> builder(access);
      access->setOperand(
          llvm::isa<llvm::LoadInst>(access) ? 0 : 1,
          builder.CreatePtrAdd(
              base, builder.getInt64(offset_bytes - earliest.offset_bytes)));
    }
  }
}

}  // namespace metalloid::compiler::cuda
