// Lanes that store a tile transposed, or in blocks, hit few of the 32 banks of
// threadgroup memory. Where every address of a tile follows from the thread's
// number, this counts the conflicts, and puts gaps in the tile to part them.
//
//   store half %x, ptr (@tile + %offset)          where %offset = 768 * lane
//
// becomes
//
//   store half %x, ptr (@tile + %offset + 16 * (%offset / 768))
//
// A variable that holds one tile after another gets a layout for each.
#include <llvm/ADT/DepthFirstIterator.h>

#include <set>

#include "compiler/cuda/launch_facts.h"
#include "compiler/cuda/matrices/thread_functions.h"
#include "compiler/cuda/memory/access_runs.h"
#include "compiler/cuda/memory/addresses.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

/// No access is wider, and each lies within one of these.
constexpr int64_t chunk_bytes = 16;
constexpr int64_t max_variable_bytes = 48 << 10;

/// The cycles that another register for an address must save.
constexpr int64_t register_cost = 8;

using Offsets = ThreadFunctions::Offsets;

struct TileAccess {
  AccessedPointer pointer;
  int64_t size_bytes;
  Offsets offsets;
};

/// Some stores, and the loads that follow them.
using Tile = std::vector<TileAccess>;

struct Gap {
  int64_t period_bytes;
  int64_t size_bytes;
};
using Layout = std::vector<Gap>;

Offsets moved(Offsets offsets, const Layout& layout) {
  for (int64_t& offset : offsets) {
    const int64_t old = offset;
    for (const Gap& gap : layout) {
      offset += old / gap.period_bytes * gap.size_bytes;
    }
  }
  return offsets;
}

/// Equal for addresses that differ by a constant, and so share a register.
Offsets shape_of(Offsets offsets) {
  const int64_t first = offsets[0];
  for (int64_t& offset : offsets) {
    offset -= first;
  }
  return offsets;
}

/// Memory serves 128 bytes' worth of lanes at once, a word from each bank.
int64_t cycles_of(const Offsets& offsets, int64_t size_bytes) {
  const int64_t unit_bytes = std::max<int64_t>(size_bytes, 4);
  const auto lanes = static_cast<size_t>(128 / unit_bytes);
  int64_t cycles = 0;
  for (size_t first = 0; first < offsets.size(); first += lanes) {
    llvm::SmallVector<int64_t, 32> units;
    std::array<int64_t, 32> in_bank{};
    for (const int64_t offset : llvm::ArrayRef(offsets).slice(first, lanes)) {
      if (!llvm::is_contained(units, offset / unit_bytes)) {
        units.push_back(offset / unit_bytes);
        ++in_bank.at(units.back() % lanes);
      }
    }
    cycles += std::ranges::max(in_bank);
  }
  return cycles;
}

int64_t cost_of(const Tile& tile, const Layout& layout) {
  std::map<std::pair<Offsets, int64_t>, int64_t> cycles_by_shape;
  int64_t cost = 0;
  for (const TileAccess& access : tile) {
    const Offsets offsets = moved(access.offsets, layout);
    auto [known, is_new] =
        cycles_by_shape.try_emplace({shape_of(offsets), access.size_bytes});
    if (is_new) {
      known->second = cycles_of(offsets, access.size_bytes);
      cost += register_cost;
    }
    cost += known->second;
  }
  return cost;
}

/// A gap helps where it lies between two lanes of one store.
std::set<int64_t> periods_for(const Tile& tile) {
  std::set<int64_t> periods;
  for (const TileAccess& access : tile) {
    for (size_t lane = 1; access.pointer.writes && lane < 32; lane *= 2) {
      const int64_t distance =
          std::abs(access.offsets[lane] - access.offsets[0]);
      if (distance >= 128 && distance % chunk_bytes == 0) {
        periods.insert(distance);
      }
    }
  }
  return periods;
}

Layout best_layout(const Tile& tile) {
  Layout best;
  int64_t least = cost_of(tile, best);
  for (int round = 0; round < 3; ++round) {
    const Layout earlier = best;
    // Each gap must save a twentieth.
    int64_t limit = least - least / 20;
    for (const int64_t period : periods_for(tile)) {
      for (const int64_t size : {16, 32, 64}) {
        Layout layout = earlier;
        layout.push_back({period, size});
        if (const int64_t cost = cost_of(tile, layout); cost < limit) {
          limit = least = cost;
          best = layout;
        }
      }
    }
    if (best.size() == earlier.size()) {
      break;
    }
  }
  return best;
}

void apply(const Tile& tile, const Layout& layout) {
  std::map<Offsets, std::pair<llvm::Value*, int64_t>> first_of_shape;
  for (const TileAccess& access : tile) {
    llvm::IRBuilder<> builder(access.pointer.instruction());
    llvm::Value* address = access.pointer.use->get();
    const Offsets offsets = moved(access.offsets, layout);
    auto& [base, base_offset] = first_of_shape[shape_of(offsets)];
    if (base == nullptr) {
      llvm::Value* offset = builder.CreateTrunc(
          distance_from_variable(builder, address), builder.getInt32Ty());
      base = address;
      base_offset = offsets[0];
      for (const Gap& gap : layout) {
        base = builder.CreatePtrAdd(
            base,
            builder.CreateMul(
                builder.CreateUDiv(offset, builder.getInt32(gap.period_bytes)),
                builder.getInt32(gap.size_bytes)));
      }
    }
    access.pointer.use->set(builder.CreateAddrSpaceCast(
        builder.CreatePtrAdd(base, builder.getInt64(offsets[0] - base_offset)),
        address->getType()));
    if (!llvm::isa<llvm::CallInst>(access.pointer.instruction())) {
      state_alignment(*access.pointer.instruction(),
                      llvm::Align(access.size_bytes));
    }
  }
}

/// Each lane of `ldmatrix` gives a row. It is 0 for any other call.
int64_t size_of(llvm::Instruction& access) {
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&access)) {
    return call->getCalledOperand()->getName().starts_with("llvm.nvvm.ldmatrix")
               ? chunk_bytes
               : 0;
  }
  return static_cast<int64_t>(
      access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access)));
}

/// None unless each load reads only what the stores just before it wrote.
std::vector<Tile> tiles_of(llvm::ArrayRef<AccessedPointer> accesses,
                           int64_t variable_bytes, ThreadFunctions& functions) {
  std::vector<Tile> tiles;
  std::vector<bool> is_written;
  for (const AccessedPointer& pointer : accesses) {
    llvm::Value* address = pointer.use->get();
    TileAccess access = {pointer, size_of(*pointer.instruction()),
                         functions.offsets_of(address)};
    if (access.offsets.empty() || !llvm::isPowerOf2_64(access.size_bytes) ||
        access.size_bytes > chunk_bytes) {
      return {};
    }
    if (tiles.empty() ||
        (pointer.writes && !tiles.back().back().pointer.writes)) {
      tiles.emplace_back();
      is_written.assign(variable_bytes, false);
    }
    for (const int64_t offset : access.offsets) {
      if (offset < 0 || offset + access.size_bytes > variable_bytes ||
          offset % access.size_bytes != 0) {
        return {};
      }
      const auto bytes = is_written.begin() + offset;
      if (pointer.writes) {
        std::fill_n(bytes, access.size_bytes, true);
      } else if (std::count(bytes, bytes + access.size_bytes, false) != 0) {
        return {};
      }
    }
    tiles.back().push_back(std::move(access));
  }
  return tiles;
}

/// Those in the chain, in order, if no others run before or after them.
std::vector<AccessedPointer> accesses_within(
    const BlockChain& chain, llvm::ArrayRef<AccessedPointer> all) {
  std::vector<AccessedPointer> within;
  for (const llvm::BasicBlock* block : chain) {
    llvm::copy_if(all, std::back_inserter(within),
                  [&](const AccessedPointer& access) {
                    return access.instruction()->getParent() == block;
                  });
  }
  if (within.empty()) {
    return {};
  }
  llvm::SmallPtrSet<const llvm::BasicBlock*, 32> around;
  around.insert_range(llvm::depth_first(chain[0]));
  around.insert_range(llvm::inverse_depth_first(chain[0]));
  const auto count = llvm::count_if(all, [&](const AccessedPointer& access) {
    return around.contains(access.instruction()->getParent());
  });
  return std::cmp_equal(count, within.size()) ? within
                                              : std::vector<AccessedPointer>();
}

/// Two layouts may overlap anywhere, so the whole group must be done with each
/// tile before it stores the next, or on another turn the first.
bool are_parted(llvm::ArrayRef<Tile> tiles, const BlockChain& chain) {
  llvm::DenseMap<const llvm::Instruction*, size_t> barriers_before;
  size_t count = 0;
  for (const llvm::BasicBlock* block : chain) {
    for (const llvm::Instruction& each : *block) {
      count += is_group_barrier(each) ? 1 : 0;
      barriers_before[&each] = count;
    }
  }
  for (const auto [index, tile] : llvm::enumerate(tiles)) {
    const bool is_last = index + 1 == tiles.size();
    const Tile& next = tiles[is_last ? 0 : index + 1];
    if (barriers_before[tile.back().pointer.instruction()] ==
        barriers_before[next[0].pointer.instruction()] +
            (is_last ? count : 0)) {
      return false;
    }
  }
  return true;
}

int64_t declared_bytes_of(const llvm::GlobalVariable& variable) {
  return static_cast<int64_t>(
      variable.getDataLayout().getTypeAllocSize(variable.getValueType()));
}

const NamedPass pad_pass("pad-tiles",
                         [](llvm::Module& module) { pad_tiles(module, 32); });

}  // namespace

void pad_tiles(llvm::Module& module, size_t threads) {
  llvm::Function& kernel = entry_point_of(module);
  int64_t spare_bytes = max_variable_bytes;
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == threadgroup_space) {
      spare_bytes -= declared_bytes_of(variable) + 128;
    }
  }
  ThreadFunctions functions(kernel, threads);
  const std::vector<BlockChain> chains = chains_of(kernel);
  for (const auto& [variable, all] :
       threadgroup_accesses(kernel).value_or(AccessesByVariable())) {
    const int64_t old_bytes = declared_bytes_of(*variable);
    int64_t new_bytes = old_bytes;
    for (const BlockChain& chain : chains) {
      const std::vector<Tile> tiles =
          tiles_of(accesses_within(chain, all), old_bytes, functions);
      if (tiles.size() > 1 && !are_parted(tiles, chain)) {
        continue;
      }
      for (const Tile& tile : tiles) {
        const Layout layout = best_layout(tile);
        const int64_t needed_bytes = moved({old_bytes}, layout)[0];
        if (!layout.empty() && needed_bytes - old_bytes <= spare_bytes) {
          apply(tile, layout);
          new_bytes = std::max(new_bytes, needed_bytes);
        }
      }
    }
    if (new_bytes != old_bytes) {
      spare_bytes -= new_bytes - old_bytes;
      variable->replaceInitializer(llvm::UndefValue::get(llvm::ArrayType::get(
          llvm::Type::getInt8Ty(module.getContext()), new_bytes)));
    }
  }
}

}  // namespace metalloid::compiler::cuda
