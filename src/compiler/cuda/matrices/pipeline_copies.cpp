// A loop that copies a tile and then multiplies it waits for each copy, and
// with a shallow tile it asks for a quarter of a cache line from each row. So
// the tile gets a ring of stages, which `cp.async` fills a batch of turns
// ahead. Lanes trade their copies, so that neighbours fetch one row's whole
// line.
//
//   loop:
//     barrier
//     store (load <4 x i32>, ptr %row + 32 * %turn), ptr (@tile + %own)
//     barrier
//     ... = load ptr (@tile + %any)
//
// becomes
//
//     start the copies of turns 0 to 3
//   loop:
//     if (%turn % 4 == 0) wait, barrier, start those of turns %turn + 4 to 7
//     ... = load ptr (@stages + %turn % 8 * size + %any)
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cuda/launch_facts.h"
#include "compiler/cuda/matrices/tile_copies.h"
#include "compiler/cuda/passes.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/toolbox.h"
#include "prelude/cuda/lanes.h"

namespace metalloid::compiler::cuda {
namespace {

constexpr unsigned global_space = 1;
constexpr uint64_t line_bytes = 128;

uint64_t bytes_of(const llvm::GlobalVariable& variable) {
  return llvm::alignTo(
      variable.getDataLayout().getTypeAllocSize(variable.getValueType()),
      line_bytes);
}

/// How many turns of a copy lie in one line.
uint64_t turns_per_line(const TileCopy& copy) {
  const auto* step = llvm::dyn_cast<llvm::ConstantInt>(copy.source.step);
  return step != nullptr && (step->equalsInt(32) || step->equalsInt(64))
             ? line_bytes / step->getZExtValue()
             : 1;
}

/// The stages of one loop.
struct Ring {
  Ring(const CopyingLoop& loop, uint64_t room_bytes) {
    uint64_t wanted = 1;
    for (const TileCopy& copy : loop.copies) {
      wanted = std::max(wanted, turns_per_line(copy));
    }
    for (const auto& [variable, reads] : loop.reads) {
      starts[variable] = stage_bytes;
      stage_bytes += bytes_of(*variable);
    }
    // The pieces of one line then fall in different banks.
    stage_bytes += line_bytes / wanted % line_bytes;
    batch = std::max<uint64_t>(wanted, 2);
    while (batch != 0 && bytes() > room_bytes) {
      batch /= 2;
    }
  }

  uint64_t bytes() const { return 2 * batch * stage_bytes; }

  llvm::DenseMap<llvm::GlobalVariable*, uint64_t> starts;
  uint64_t stage_bytes = 0;

  /// In turns. It is 0 if there is no room.
  uint64_t batch = 0;
};

class Pipeliner {
 public:
  Pipeliner(const CopyingLoop& loop, const Ring& ring,
            llvm::GlobalVariable& stages)
      : loop_(loop),
        ring_(ring),
        stages_(stages),
        builder_(loop.before->getTerminator()) {}

  void run() {
    for (const TileCopy& copy : loop_.copies) {
      plan_requests(copy);
    }
    // An earlier loop may still be reading the stages.
    barrier();
    llvm::Value* first_goes_on =
        start_batch(builder_.getInt32(0), builder_.getTrue());

    llvm::Type* word = builder_.getInt32Ty();
    builder_.SetInsertPoint(loop_.header->begin());
    llvm::PHINode* turn = builder_.CreatePHI(word, 2);
    llvm::PHINode* goes_on = builder_.CreatePHI(builder_.getInt1Ty(), 2);
    builder_.SetInsertPoint(loop_.header->getFirstInsertionPt());
    llvm::Instruction* body = &*builder_.GetInsertPoint();
    llvm::Value* next_turn = builder_.CreateAdd(turn, builder_.getInt32(1));
    llvm::Value* stage = stage_of(turn);
    builder_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
        builder_.CreateIsNull(builder_.CreateAnd(turn, ring_.batch - 1)), body,
        false));
    call_assembly("cp.async.wait_all;", "", {});
    barrier();
    llvm::Value* later_goes_on = start_batch(
        builder_.CreateAdd(turn, builder_.getInt32(ring_.batch)), goes_on);
    llvm::BasicBlock* starting = builder_.GetInsertBlock();
    builder_.SetInsertPoint(body);
    llvm::PHINode* next_goes_on = builder_.CreatePHI(builder_.getInt1Ty(), 2);
    next_goes_on->addIncoming(goes_on, loop_.header);
    next_goes_on->addIncoming(later_goes_on, starting);

    llvm::BasicBlock* latch = loop_.branch->getParent();
    turn->addIncoming(builder_.getInt32(0), loop_.before);
    turn->addIncoming(next_turn, latch);
    goes_on->addIncoming(first_goes_on, loop_.before);
    goes_on->addIncoming(next_goes_on, latch);
    read_from(stage);
    remove_copies();
  }

 private:
  /// What one instruction copies in the first batch.
  struct Request {
    llvm::Value* source;
    llvm::Value* step;
    llvm::Value* target;

    /// This lane's, among the `turns` that the warp copies for.
    llvm::Value* turn;
    uint64_t turns;
  };

  void barrier() {
    builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                             {builder_.getInt32(0)});
  }

  /// The barriers after it order what it writes.
  void call_assembly(llvm::StringRef text, llvm::StringRef constraints,
                     llvm::ArrayRef<llvm::Value*> operands) {
    llvm::SmallVector<llvm::Type*> types;
    for (const llvm::Value* operand : operands) {
      types.push_back(operand->getType());
    }
    builder_
        .CreateCall(
            llvm::InlineAsm::get(
                llvm::FunctionType::get(builder_.getVoidTy(), types, false),
                text, constraints, true),
            operands)
        ->setOnlyAccessesInaccessibleMemory();
  }

  llvm::Value* stage_of(llvm::Value* turn) {
    return builder_.CreateMul(builder_.CreateAnd(turn, 2 * ring_.batch - 1),
                              builder_.getInt32(ring_.stage_bytes));
  }

  llvm::Value* from_lane(llvm::Value* value, llvm::Value* lane) {
    if (value->getType()->isIntegerTy(32)) {
      return builder_.CreateIntrinsic(
          llvm::Intrinsic::nvvm_shfl_sync_idx_i32,
          {builder_.getInt32(~0U), value, lane, builder_.getInt32(31)});
    }
    llvm::Type* wide = builder_.getInt64Ty();
    const auto half_of = [&](uint64_t shift) {
      llvm::Value* half = builder_.CreateTrunc(
          builder_.CreateLShr(value, shift), builder_.getInt32Ty());
      return builder_.CreateShl(
          builder_.CreateZExt(from_lane(half, lane), wide), shift);
    };
    llvm::Value* low = half_of(0);
    return builder_.CreateOr(low, half_of(32));
  }

  /// As the hardware numbers the lane that MSL numbers so.
  llvm::Value* hardware_lane_of(llvm::Value* lane) {
    llvm::Value* result = builder_.getInt32(0);
    for (uint32_t bit = 1; bit < 32; bit *= 2) {
      result = builder_.CreateOr(
          builder_.CreateSelect(
              builder_.CreateIsNull(builder_.CreateAnd(lane, bit)),
              builder_.getInt32(0),
              builder_.getInt32(
                  __rt::cuda::hardware_lane({.has_matrix_lanes = 1}, bit))),
          result);
    }
    return result;
  }

  /// Kernels give a row to neighbouring lanes of MSL's. Whether or not this one
  /// does, each lane's copy of each turn is requested once.
  void plan_requests(const TileCopy& copy) {
    const uint64_t turns = std::min(turns_per_line(copy), ring_.batch);
    const uint64_t row_lanes = line_bytes / 16 / turns_per_line(copy);
    llvm::Type* wide = builder_.getInt64Ty();
    llvm::Value* lane = builder_.CreateAnd(
        builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, {}),
        31);
    llvm::Value* own_turn = builder_.CreateAnd(
        builder_.CreateUDiv(lane, builder_.getInt32(row_lanes)), turns - 1);
    llvm::Value* first_owner = builder_.CreateOr(
        builder_.CreateMul(
            builder_.CreateUDiv(lane, builder_.getInt32(row_lanes * turns)),
            builder_.getInt32(row_lanes)),
        builder_.CreateAnd(lane, row_lanes - 1));
    llvm::Value* source = builder_.CreatePtrToInt(
        builder_.CreateAddrSpaceCast(copy.source.start,
                                     builder_.getPtrTy(global_space)),
        wide);
    llvm::Value* target = builder_.CreateAdd(
        builder_.CreateTrunc(
            distance_from_variable(builder_, copy.store->getPointerOperand()),
            builder_.getInt32Ty()),
        builder_.CreateAdd(
            builder_.CreatePtrToInt(&stages_, builder_.getInt32Ty()),
            builder_.getInt32(ring_.starts.lookup(copy.variable))));
    for (const uint64_t part : llvm::seq(turns)) {
      llvm::Value* owner =
          hardware_lane_of(builder_.CreateOr(first_owner, part * 32 / turns));
      llvm::Value* step = copy.is_step_uniform
                              ? copy.source.step
                              : from_lane(copy.source.step, owner);
      llvm::Value* from = builder_.CreateAdd(
          from_lane(source, owner),
          builder_.CreateMul(builder_.CreateZExt(own_turn, wide), step));
      llvm::Value* to =
          builder_.CreateAdd(from_lane(target, owner), stage_of(own_turn));
      requests_.push_back({from, step, to, own_turn, turns});
    }
  }

  llvm::Value* value_at(const Recurrence& recurrence, llvm::Value* turn) {
    llvm::Value* steps = builder_.CreateMul(
        builder_.CreateZExtOrTrunc(turn, recurrence.step->getType()),
        recurrence.step);
    return recurrence.start->getType()->isPointerTy()
               ? builder_.CreatePtrAdd(recurrence.start, steps)
               : builder_.CreateAdd(recurrence.start, steps);
  }

  /// Given whether the loop comes to turn `first`, it gives the same of the
  /// turn after the batch. Nothing is read for a turn that never comes.
  llvm::Value* start_batch(llvm::Value* first, llvm::Value* comes) {
    llvm::Value* count = builder_.getInt32(0);
    for (const uint64_t later : llvm::seq(ring_.batch)) {
      llvm::Value* turn = builder_.CreateAdd(first, builder_.getInt32(later));
      count = builder_.CreateAdd(count,
                                 builder_.CreateZExt(comes, count->getType()));
      llvm::Value* left = value_at(loop_.compared[0], turn);
      comes = builder_.CreateAnd(
          builder_.CreateICmp(loop_.goes_on_if, left,
                              value_at(loop_.compared[1], turn)),
          comes);
    }
    llvm::Value* stage = stage_of(first);
    for (const Request& request : requests_) {
      for (uint64_t later = 0; later < ring_.batch; later += request.turns) {
        llvm::Value* turn = builder_.CreateAdd(first, builder_.getInt32(later));
        llvm::Value* is_wanted = builder_.CreateICmpULT(
            builder_.CreateAdd(request.turn, builder_.getInt32(later)), count);
        llvm::Value* to =
            builder_.CreateAdd(builder_.CreateAdd(request.target, stage),
                               builder_.getInt32(later * ring_.stage_bytes));
        // Only through the L1 cache is a line fetched whole for several stages.
        call_assembly(
            request.turns > 1 ? "@$0 cp.async.ca.shared.global [$1], [$2], 16;"
                              : "@$0 cp.async.cg.shared.global [$1], [$2], 16;",
            "b,r,l",
            {is_wanted, to, value_at({request.source, request.step}, turn)});
      }
    }
    return comes;
  }

  void read_from(llvm::Value* stage) {
    for (const auto& [variable, reads] : loop_.reads) {
      for (const AccessedPointer& read : reads) {
        builder_.SetInsertPoint(read.instruction());
        llvm::Value* distance =
            distance_from_variable(builder_, read.use->get());
        llvm::Value* tile = builder_.CreatePtrAdd(
            builder_.CreatePtrAdd(
                builder_.CreateAddrSpaceCast(&stages_, builder_.getPtrTy()),
                stage),
            builder_.getInt32(ring_.starts.lookup(variable)));
        read.use->set(builder_.CreateAddrSpaceCast(
            builder_.CreatePtrAdd(tile, distance), read.use->get()->getType()));
      }
    }
  }

  void remove_copies() {
    for (const TileCopy& copy : loop_.copies) {
      auto* load = llvm::cast<llvm::Instruction>(copy.store->getValueOperand());
      copy.store->eraseFromParent();
      load->eraseFromParent();
    }
    if (!loop_.spare_barriers.empty()) {
      llvm::for_each(loop_.spare_barriers,
                     std::mem_fn(&llvm::Instruction::eraseFromParent));
      builder_.SetInsertPoint(loop_.exit->getFirstInsertionPt());
      barrier();
    }
  }

  const CopyingLoop& loop_;
  const Ring& ring_;
  llvm::GlobalVariable& stages_;
  llvm::IRBuilder<> builder_;
  std::vector<Request> requests_;
};

const NamedPass pipeline_pass("pipeline-copies", [](llvm::Module& module) {
  pipeline_copies(module, uint64_t{48} << 10);
});

}  // namespace

uint64_t pipeline_copies(llvm::Module& module, uint64_t room_bytes) {
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == threadgroup_space) {
      // The stages would start where host-sized memory does.
      if (variable.isDeclaration() && variable.getNumUses() != 0) {
        return 0;
      }
      room_bytes -= std::min(room_bytes, bytes_of(variable));
    }
  }
  uint64_t most_bytes = 0;
  llvm::GlobalVariable* stages = nullptr;
  for (const CopyingLoop& loop : find_copying_loops(entry_point_of(module))) {
    const Ring ring(loop, room_bytes);
    if (ring.batch == 0) {
      continue;
    }
    if (stages == nullptr) {
      stages = new llvm::GlobalVariable(
          module,
          llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0),
          false, llvm::GlobalValue::ExternalLinkage, nullptr, "__msl_stages",
          nullptr, llvm::GlobalValue::NotThreadLocal, threadgroup_space);
      stages->setAlignment(llvm::Align(line_bytes));
    }
    Pipeliner(loop, ring, *stages).run();
    most_bytes = std::max(most_bytes, ring.bytes());
  }
  return most_bytes;
}

}  // namespace metalloid::compiler::cuda
