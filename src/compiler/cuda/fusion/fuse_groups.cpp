// Tiles that suit Apple's GPUs are too small for NVIDIA's: neighbouring groups
// load the same rows again and again. So one block does the work of up to 16
// groups, each of its threads that of one thread in each. Whatever would be the
// same in several groups is done once, and a tile that would be is shared.
//
//   store (load a[group.y]), @a_tile
//   store (load b[group.x]), @b_tile
//   %sum += (load @a_tile) * (load @b_tile)
//
// becomes, for two groups along x,
//
//   store (load a[group.y]), @a_tile
//   store (load b[group.x]), @b_tile
//   store (load b[group.x + 1]), @b_tile.1
//   %a = load @a_tile
//   %sum += %a * (load @b_tile)
//   %sum.1 += %a * (load @b_tile.1)
//
// The launch keeps its grid. Each block finds the members that it belongs with.
// If the guesses hold for them, the first runs the fused code and the rest end.
// If not, as at an edge, each runs the usual code.
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cuda/fusion/cost.h"
#include "compiler/cuda/fusion/guesses.h"
#include "compiler/cuda/fusion/replicate.h"
#include "compiler/cuda/fusion/uneven_loops.h"
#include "compiler/cuda/matrices/operands.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/registers.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr uint64_t max_static_bytes = uint64_t{48} << 10;
constexpr size_t max_fused_instructions = 6000;

/// Groups that share anything but plain memory may depend on their order.
bool may_fuse_in(llvm::Function& kernel) {
  return kernel.getInstructionCount() <= max_fused_instructions &&
         llvm::all_of(llvm::instructions(kernel), has_plain_effects);
}

/// The guesses point into the kernel, so passes must not see that.
void run_on_one(llvm::Function& function, llvm::StringRef passes) {
  llvm::Module& module = *function.getParent();
  llvm::Function& kernel = entry_point_of(module);
  kernel.removeFromParent();
  run_llvm_passes(module, ("function(" + passes + ")").str());
  module.getFunctionList().push_back(&kernel);
}

/// As a function of its own, with the guesses put in.
llvm::Function& guessing_copy_of(llvm::Function& kernel,
                                 const Guesses& guesses) {
  llvm::Module& module = *kernel.getParent();
  llvm::Function* copy = llvm::Function::Create(
      kernel.getFunctionType(), llvm::GlobalValue::ExternalLinkage, "fused",
      module);
  copy->setAttributes(kernel.getAttributes());
  llvm::ValueToValueMapTy copy_of;
  for (auto [original, argument] : llvm::zip(kernel.args(), copy->args())) {
    copy_of[&original] = &argument;
  }
  llvm::SmallVector<llvm::BasicBlock*> blocks;
  for (llvm::BasicBlock& block : kernel) {
    blocks.push_back(llvm::CloneBasicBlock(&block, copy_of, "", copy));
    copy_of[&block] = blocks.back();
  }
  llvm::remapInstructionsInBlocks(blocks, copy_of);
  for (const Guesses::Guess& guess : guesses.all()) {
    auto* value = llvm::cast<llvm::Instruction>(copy_of[guess.value]);
    if (guess.expected != nullptr) {
      value->replaceAllUsesWith(guess.expected);
      continue;
    }
    llvm::IRBuilder<> builder(value->getNextNode());
    llvm::Type* type = value->getType();
    llvm::Value* common = call_on_registers(
        builder,
        (common_quotient + llvm::Twine(type->getIntegerBitWidth())).str(), type,
        {value});
    value->replaceUsesWithIf(
        common, [&](const llvm::Use& use) { return use.getUser() != common; });
  }
  run_on_one(*copy, "sccp,simplifycfg,instsimplify,early-cse,adce");
  // A region needs an end that all its ways come to.
  for (llvm::BasicBlock& block : *copy) {
    if (llvm::isa<llvm::UnreachableInst>(block.getTerminator())) {
      block.getTerminator()->eraseFromParent();
      llvm::IRBuilder<>(&block).CreateRetVoid();
    }
  }
  run_on_one(*copy, "mergereturn");
  return *copy;
}

struct Choice {
  Tiling tiling;
  bool has_quotients = false;

  /// The usual code's time over the fused code's.
  double gain = 1;
};

/// A larger tiling must be clearly better, since it leaves fewer blocks.
Choice best_choice(llvm::Function& fused, const Tiles& tiles,
                   std::array<uint8_t, 3> most, bool has_quotients) {
  // Matrices' operands take registers too. Other kernels hide their loads
  // behind other warps, and so need room for more of those.
  const bool has_products =
      !calls_of(*fused.getParent(), matrix_product).empty();
  const uint64_t limit = register_limit(fused);
  const uint64_t registers = has_products
                                 ? limit - std::min<uint64_t>(limit, 16)
                                 : std::min<uint64_t>(limit, 112);
  Axes seen = 0;
  for (const llvm::Instruction& each : llvm::instructions(fused)) {
    seen |= axis_read_by(&each);
  }
  std::vector<Choice> choices;
  for (const Axes axes : {x_axis, y_axis, x_axis | y_axis}) {
    if ((axes & ~seen) != 0 || (axes & ~Tiling{most[0], most[1]}.axes()) != 0) {
      continue;
    }
    Dependence dependence(fused, tiles, axes, has_quotients);
    if (!dependence.find_regions() ||
        !are_wasted_turns_harmless(fused, tiles, dependence)) {
      continue;
    }
    const FusionCost cost(fused, dependence);
    for (Tiling tiling; tiling.y <= most[1]; tiling.y *= 2) {
      for (tiling.x = 1; tiling.x <= most[0]; tiling.x *= 2) {
        if (tiling.axes() == axes && tiling.members() <= most[2] &&
            (has_products ? cost.time({}) >= 1.25 * cost.time(tiling)
                          : cost.spares_many_loads(tiling)) &&
            cost.registers(tiling) <= registers &&
            tiles.bytes_needed(tiling, dependence.of_tiles()) <=
                max_static_bytes) {
          choices.push_back(
              {tiling, has_quotients, cost.time({}) / cost.time(tiling)});
        }
      }
    }
  }
  const auto merit = [](const Choice& choice) {
    return choice.gain / std::pow(1.08, std::log2(choice.tiling.members()));
  };
  choices.push_back({});
  return std::ranges::max(choices, {}, merit);
}

/// Where a block stands. The first members of all come first, so that the
/// blocks that have work are spread evenly over the cores.
struct Membership {
  Membership(llvm::IRBuilder<>& builder, const Tiling& tiling) {
    using namespace llvm::Intrinsic;
    llvm::Value* x = builder.CreateIntrinsic(nvvm_read_ptx_sreg_ctaid_x, {});
    llvm::Value* y = builder.CreateIntrinsic(nvvm_read_ptx_sreg_ctaid_y, {});
    block = {x, y};
    llvm::Value* wide = builder.getInt32(tiling.x);
    llvm::Value* high = builder.getInt32(tiling.y);
    llvm::Value* columns = builder.CreateUDiv(
        builder.CreateIntrinsic(nvvm_read_ptx_sreg_nctaid_x, {}), wide);
    llvm::Value* rows = builder.CreateUDiv(
        builder.CreateIntrinsic(nvvm_read_ptx_sreg_nctaid_y, {}), high);
    llvm::Value* width = builder.CreateMul(columns, wide);
    is_whole = builder.CreateAnd(
        builder.CreateICmpULT(x, width),
        builder.CreateICmpULT(y, builder.CreateMul(rows, high)));

    // The host leaves at least one whole set of members.
    llvm::Value* number = builder.CreateAdd(x, builder.CreateMul(y, width));
    llvm::Value* count = builder.CreateMul(columns, rows);
    llvm::Value* set = builder.CreateURem(number, count);
    member = builder.CreateUDiv(number, count);
    origin = {builder.CreateNUWMul(builder.CreateURem(set, columns), wide),
              builder.CreateNUWMul(builder.CreateUDiv(set, columns), high)};
    own = {
        builder.CreateSelect(
            is_whole,
            builder.CreateAdd(origin[0], builder.CreateURem(member, wide)), x),
        builder.CreateSelect(
            is_whole,
            builder.CreateAdd(origin[1], builder.CreateUDiv(member, wide)), y)};
  }

  /// False where the grid ends before the last member.
  llvm::Value* is_whole;
  llvm::Value* member;
  GroupPosition block;
  GroupPosition origin;
  GroupPosition own;
};

void put_together(llvm::Function& kernel, llvm::Function& fused,
                  const Tiles& tiles, Guesses& guesses, const Choice& choice) {
  const auto positions = llvm::to_vector(llvm::make_filter_range(
      llvm::make_pointer_range(llvm::instructions(kernel)), axis_read_by));
  llvm::LLVMContext& context = kernel.getContext();
  llvm::BasicBlock* usual = &kernel.getEntryBlock();
  auto* start = llvm::BasicBlock::Create(context, "choose", &kernel, usual);
  llvm::IRBuilder<> builder(start);
  const Membership place(builder, choice.tiling);
  llvm::Value* may_fuse = builder.CreateAnd(
      place.is_whole,
      guesses.test(builder, place.origin, choice.tiling, choice.has_quotients));
  for (llvm::Instruction* read : positions) {
    read->replaceAllUsesWith(place.own.at(axis_read_by(read) - 1));
  }

  llvm::Type* word = builder.getInt32Ty();
  builder
      .CreateCall(kernel.getParent()->getOrInsertFunction(
                      group_shift, builder.getVoidTy(), word, word),
                  {builder.CreateSub(place.own[0], place.block[0]),
                   builder.CreateSub(place.own[1], place.block[1])})
      ->setOnlyAccessesInaccessibleMemory();

  Dependence dependence(fused, tiles, choice.tiling.axes(),
                        choice.has_quotients);
  dependence.find_regions();
  replicate(fused, tiles, dependence, choice.tiling, place.origin);
  llvm::BasicBlock* together = &fused.getEntryBlock();
  kernel.splice(kernel.end(), &fused);
  for (auto [argument, own] : llvm::zip(fused.args(), kernel.args())) {
    argument.replaceAllUsesWith(&own);
  }
  for (llvm::BasicBlock* block : {usual, together}) {
    for (llvm::Instruction& each : llvm::make_early_inc_range(*block)) {
      if (llvm::isa<llvm::AllocaInst>(each)) {
        each.moveBefore(*start, start->begin());
      }
    }
  }

  auto* members = llvm::BasicBlock::Create(context, "members", &kernel);
  auto* idle = llvm::BasicBlock::Create(context, "idle", &kernel);
  builder.CreateCondBr(may_fuse, members, usual);
  builder.SetInsertPoint(members);
  builder.CreateCondBr(builder.CreateIsNull(place.member), together, idle);
  builder.SetInsertPoint(idle);
  builder.CreateRetVoid();
}

const NamedPass fuse_pass("fuse-groups", [](llvm::Module& module) {
  LaunchFacts facts({.divisible_integers = ~uint64_t{0}});
  fuse_groups(module, facts, {2, 2, 4});
});

}  // namespace

void fuse_groups(llvm::Module& module, LaunchFacts& facts,
                 std::array<uint8_t, 3> most) {
  llvm::Function& kernel = entry_point_of(module);
  if (!may_fuse_in(kernel)) {
    return;
  }
  const bool is_asked_for = most[2] != 0;
  if (!is_asked_for) {
    most = {4, 4, 16};
  }
  Guesses guesses(kernel, facts);
  llvm::Function& fused = guessing_copy_of(kernel, guesses);
  const std::optional<Tiles> tiles = Tiles::of(fused);
  Choice choice;
  if (tiles) {
    even_out_loops(fused, *tiles);
    choice = best_choice(fused, *tiles, most, false);
    if (choice.tiling.members() == 1 &&
        llvm::any_of(guesses.all(), [](const Guesses::Guess& guess) {
          return guess.expected == nullptr;
        })) {
      choice = best_choice(fused, *tiles, most, true);
    }
  }
  if (!is_asked_for) {
    // The ranges of addresses may show only once the group's size is known.
    facts.notes.wants_fusion =
        choice.tiling.members() > 1 ||
        (!tiles && !calls_of(module, matrix_product).empty());
  } else if (choice.tiling.members() > 1) {
    guesses.tell_host(facts, choice.tiling, choice.has_quotients);
    put_together(kernel, fused, *tiles, guesses, choice);
  }
  fused.eraseFromParent();
}

}  // namespace metalloid::compiler::cuda
