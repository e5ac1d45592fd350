// Makes a kernel run a whole SIMD group at once, under a mask. Uniform values
// stay scalar, and so do addresses that follow a pattern.
//
//   %i = add i32 %first, (call i32 @__cpu_vector_lane())
//   br i1 (%i < %n), label %then, label %end
//   then:  store float (fmul %x, 2.0), ptr (%out + 4 * %i)
//   =>
//   %mask = the bits of (%first + <0, 1, ... 31> < %n)
//   br i1 (%mask != 0), label %then, label %end
//   then:  four times: store <8 x float>, ptr (%out + 4 * %first + 32 * part),
//          or masked stores unless %mask is -1
#include "compiler/cpu/vector/vectorise.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/cpu/vector/accesses.h"
#include "compiler/cpu/vector/arithmetic.h"
#include "compiler/cpu/vector/calls.h"
#include "compiler/cpu/vector/collectives.h"
#include "compiler/cpu/vector/matrices.h"
#include "compiler/cpu/vector/serial.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using msl::VectorObstacle;
using Step = Schedule::Step;

// Of vector instructions, which take LLVM about 50 microseconds each.
constexpr size_t max_length = 60'000;

/// Masks and phis are variables here, since the edges that assign them are not
/// those of the new function. They are promoted at the end.
class Vectoriser {
 public:
  Vectoriser(llvm::Function& from, llvm::Function& to, const Shapes& shapes,
             const VectorOptions& options)
      : to_(to),
        shapes_(shapes),
        steps_(shapes.schedule().steps()),
        options_(options),
        builder_(to, options.unit),
        forms_(builder_, shapes),
        staging_(builder_, forms_),
        accesses_(builder_, forms_, staging_, shapes.schedule(),
                  options.arguments),
        matrices_(builder_, forms_),
        places_(steps_.size()) {
    for (auto [old, own] : llvm::zip_equal(from.args(), to.args())) {
      own.takeName(&old);
      forms_.set_first(&old, &own);
    }
    for (const auto& [position, step] : llvm::enumerate(steps_)) {
      places_[position].start = builder_.new_block(
          step.block != nullptr ? step.block->getName() : "");
      if (step.gate != Schedule::none && step.other_end == Schedule::none) {
        places_[step.gate].gated.push_back(static_cast<int>(position));
      }
    }
  }

  void run() {
    const uint32_t all = options_.unit.all_lanes();
    places_[0].mask = {builder_.getInt32(all), all};
    if (!options_.is_full) {
      places_[0].mask.bits =
          builder_.CreateCall(builder_.module().getOrInsertFunction(
              "__msl_vector_lanes", builder_.getInt32Ty()));
    }
    builder_.CreateBr(places_[0].start);
    for (int position = 0; position < std::ssize(steps_); ++position) {
      builder_.SetInsertPoint(places_[position].start);
      if (steps_[position].block != nullptr) {
        write_block(position);
      } else {
        write_end(steps_[position]);
      }
    }
    staging_.finish();
    llvm::EliminateUnreachableBlocks(to_);
    llvm::DominatorTree dominators(to_);
    llvm::PromoteMemToReg(variables_, dominators);
  }

 private:
  struct Place {
    llvm::BasicBlock* start = nullptr;
    llvm::SmallVector<int, 2> gated;
    Mask mask;

    /// The lanes that have come, and how many edges have led here.
    llvm::AllocaInst* arrived = nullptr;
    unsigned edges = 0;
    bool gets_constant = true;
  };

  /// The variables of a phi, for the parts of its form.
  struct Variables {
    llvm::AllocaInst* first = nullptr;
    llvm::AllocaInst* pitch = nullptr;
    llvm::AllocaInst* holds = nullptr;
    llvm::AllocaInst* bits = nullptr;
    llvm::SmallVector<llvm::AllocaInst*, 4> lanes;
  };

  llvm::AllocaInst* new_variable(Type* type) {
    return variables_.emplace_back(builder_.new_variable(type));
  }

  Value* read(llvm::AllocaInst* variable) {
    return variable == nullptr
               ? nullptr
               : builder_.CreateLoad(variable->getAllocatedType(), variable);
  }

  llvm::AllocaInst* arrived_at(int position) {
    llvm::AllocaInst*& arrived = places_[position].arrived;
    return arrived = arrived != nullptr ? arrived
                                        : new_variable(builder_.getInt32Ty());
  }

  const Variables& variables_of(const llvm::PHINode& phi) {
    const auto [entry, is_new] = phis_.try_emplace(&phi);
    Variables& own = entry->second;
    const Shape& shape = shapes_.of(&phi);
    if (!is_new) {
      return own;
    }
    Type* type = phi.getType();
    own.first = shape.is_patterned() ? new_variable(type) : nullptr;
    own.pitch =
        shape.rows.empty() ? nullptr : new_variable(builder_.element_for(type));
    own.holds = shape.is_assumed ? new_variable(builder_.getInt1Ty()) : nullptr;
    if (!shape.is_exact() && type->isIntegerTy(1)) {
      own.bits = new_variable(builder_.getInt32Ty());
    } else if (!shape.is_exact()) {
      for (unsigned part = 0; part < options_.unit.parts(); ++part) {
        own.lanes.push_back(new_variable(builder_.part_for(type)));
      }
    }
    return own;
  }

  /// Or what they held in an earlier turn would be kept alive.
  void forget_phis(const llvm::BasicBlock& block) {
    for (const llvm::PHINode& phi : block.phis()) {
      const Variables& own = variables_of(phi);
      llvm::SmallVector<llvm::AllocaInst*> all = {own.first, own.pitch,
                                                  own.holds};
      all.append(own.lanes);
      for (llvm::AllocaInst* variable : all) {
        if (variable != nullptr) {
          builder_.CreateStore(
              llvm::UndefValue::get(variable->getAllocatedType()), variable);
        }
      }
      if (own.bits != nullptr) {
        builder_.CreateStore(builder_.getInt32(0), own.bits);
      }
    }
  }

  void read_phi(const llvm::PHINode& phi) {
    const Variables& own = variables_of(phi);
    Form form;
    form.first = read(own.first);
    form.pitch = read(own.pitch);
    form.holds = read(own.holds);
    form.bits = read(own.bits);
    if (form.bits != nullptr) {
      form.lanes = builder_.conditions_of(form.bits);
    }
    for (llvm::AllocaInst* variable : own.lanes) {
      form.lanes.push_back(read(variable));
    }
    forms_.set(&phi, std::move(form));
  }

  /// With `lanes`, the others keep what they have.
  void assign(const llvm::PHINode& phi, Value* value, Value* lanes) {
    const Variables own = variables_of(phi);
    if (lanes != nullptr && llvm::isa<llvm::UndefValue>(value)) {
      return;
    }
    if (own.first != nullptr) {
      builder_.CreateStore(forms_.first(value), own.first);
    }
    if (own.pitch != nullptr) {
      builder_.CreateStore(forms_.pitch(value), own.pitch);
    }
    if (own.holds != nullptr) {
      builder_.CreateStore(forms_.holds(value), own.holds);
    }
    if (own.bits != nullptr) {
      Value* bits = forms_.bits(value);
      if (lanes != nullptr) {
        Value* old = read(own.bits);
        bits = builder_.CreateXor(
            old, builder_.CreateAnd(builder_.CreateXor(old, bits), lanes));
      }
      builder_.CreateStore(bits, own.bits);
    }
    if (own.lanes.empty()) {
      return;
    }
    const Lanes values = forms_.lanes(value);
    const Lanes is_new =
        lanes != nullptr ? builder_.conditions_of(lanes) : Lanes();
    builder_.for_each_part([&](unsigned part) {
      Value* blended = lanes == nullptr
                           ? values[part]
                           : builder_.CreateSelect(is_new[part], values[part],
                                                   read(own.lanes[part]));
      builder_.CreateStore(blended, own.lanes[part]);
    });
  }

  void follow(const Step& from, const Schedule::Edge& edge, const Mask& mask) {
    const Step& target = steps_[edge.target];
    if (target.block == nullptr) {
      return;
    }
    Place& place = places_[edge.target];
    if (target.mask_source == edge.target) {
      llvm::AllocaInst* arrived = arrived_at(edge.target);
      builder_.CreateStore(
          edge.blends ? builder_.CreateOr(read(arrived), mask.bits) : mask.bits,
          arrived);
      place.mask.possible |= mask.possible;
      place.gets_constant &=
          mask.is_known() && !edge.blends && ++place.edges == 1;
    }
    const auto assign_all = [&] {
      for (const llvm::PHINode& phi : target.block->phis()) {
        assign(phi, phi.getIncomingValueForBlock(from.block),
               edge.blends ? mask.bits : nullptr);
      }
    };
    // In most turns of a loop no lane leaves.
    if (edge.blends && edge.leaves_loop && from.is_divergent &&
        !target.block->phis().empty()) {
      builder_.unless(builder_.CreateIsNull(mask.bits), assign_all);
    } else {
      assign_all();
    }
  }

  void write_branch(const Step& step, const Mask& mask) {
    const auto leave = [&](const Schedule::Edge& edge) {
      builder_.CreateBr(places_[edge.next].start);
    };
    if (step.edges.size() == 1) {
      follow(step, step.edges[0], mask);
      leave(step.edges[0]);
      return;
    }
    const auto& branch =
        *llvm::cast<llvm::BranchInst>(step.block->getTerminator());
    if (!step.is_divergent) {
      const std::array<llvm::BasicBlock*, 2> sides = {builder_.new_block(),
                                                      builder_.new_block()};
      builder_
          .CreateCondBr(forms_.first(branch.getCondition()), sides[0], sides[1])
          ->copyMetadata(branch, {llvm::LLVMContext::MD_prof});
      for (const auto& [side, edge] : llvm::zip_equal(sides, step.edges)) {
        builder_.SetInsertPoint(side);
        follow(step, edge, mask);
        leave(edge);
      }
      return;
    }
    Value* bits = forms_.bits(branch.getCondition());
    for (const Schedule::Edge& edge : step.edges) {
      Mask taken = {builder_.CreateAnd(mask.bits, bits), mask.possible};
      if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(bits)) {
        taken.possible &= known->getZExtValue();
      }
      follow(step, edge, taken);
      bits = builder_.CreateNot(bits);
    }
    leave(step.edges[0]);
  }

  /// Goes past the block if no lane has come.
  Mask enter(int position) {
    const Step& step = steps_[position];
    Place& place = places_[position];
    if (position == 0 || step.mask_source != position) {
      return places_[step.mask_source].mask;
    }
    Mask mask = place.mask;
    mask.bits = read(arrived_at(position));
    if (step.skip != Schedule::none) {
      llvm::BasicBlock* body = builder_.new_block();
      builder_.CreateCondBr(builder_.CreateIsNotNull(mask.bits), body,
                            places_[step.skip].start);
      builder_.SetInsertPoint(body);
    }
    if (step.has_divergent_loop) {
      builder_.CreateStore(builder_.getInt32(0), arrived_at(position));
    }
    // With no lane, it is never run.
    mask.possible = std::max(mask.possible, 1U);
    if ((place.gets_constant && !step.has_divergent_loop) ||
        llvm::has_single_bit(mask.possible)) {
      mask.bits = builder_.getInt32(mask.possible);
    }
    return mask;
  }

  void write_block(int position) {
    const Step& step = steps_[position];
    const Mask mask = places_[position].mask = enter(position);
    for (const llvm::PHINode& phi : step.block->phis()) {
      read_phi(phi);
    }
    if (step.other_end != Schedule::none) {
      forget_phis(*step.block);
    }
    const auto runs = find_runs(*step.block, shapes_, options_.arguments);
    for (Instruction& instruction : *step.block) {
      if (const auto run = runs.find(&instruction); run != runs.end()) {
        accesses_.write(run->second, mask);
      } else if (!forms_.has(&instruction) && !instruction.isTerminator() &&
                 !belongs_in_run(instruction, options_.arguments)) {
        write(instruction, mask);
      }
    }
    for (const int later : places_[position].gated) {
      forget_phis(*steps_[later].block);
      if (steps_[later].mask_source == later) {
        builder_.CreateStore(builder_.getInt32(0), arrived_at(later));
      }
    }
    write_branch(step, mask);
  }

  void write_end(const Step& step) {
    if (step.other_end == Schedule::none) {
      builder_.CreateRetVoid();
    } else if (step.skip == Schedule::none) {
      builder_.CreateUnreachable();
    } else {
      builder_.CreateCondBr(
          builder_.CreateIsNotNull(read(arrived_at(step.other_end))),
          places_[step.other_end].start, places_[step.skip].start);
    }
  }

  bool write_operation(llvm::CallInst& call, const Mask& mask) {
    const llvm::StringRef name = callee_of(&call);
    if (name == lane_operation::lane) {
      forms_.set_first(&call, builder_.getInt32(0));
    } else if (name == lane_operation::guard) {
      forms_.alias(&call, call.getArgOperand(0));
    } else if (name == operation::barrier) {
      builder_.CreateCall(builder_.module().getOrInsertFunction(
          "__msl_next_simdgroup", builder_.getVoidTy()));
    } else if (name == lane_operation::fence) {
      builder_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    } else if (name == operation::fault) {
      // Only the first fault is kept.
      Value* lane = builder_.first_lane(mask.bits);
      llvm::SmallVector<Value*, 3> arguments;
      for (Value* argument : call.args()) {
        arguments.push_back(forms_.at(argument, lane));
      }
      staging_.report_fault(lane, arguments);
    } else if (name != operation::simd_barrier) {
      return write_collective(builder_, forms_, call, mask) ||
             matrices_.write(call, mask);
    }
    return true;
  }

  void write(Instruction& instruction, const Mask& mask) {
    builder_.SetCurrentDebugLocation(instruction.getDebugLoc());
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      Instruction* copy = local->clone();
      copy->insertInto(&to_.getEntryBlock(), to_.getEntryBlock().begin());
      forms_.set_first(local, copy);
      return;
    }
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && write_operation(*call, mask)) {
      return;
    }
    if (shapes_.of(&instruction).is_uniform() || is_lanewise(instruction)) {
      forms_.define(instruction);
    } else if (!is_insertion(&instruction)) {
      write_serially(builder_, forms_, staging_, options_.arguments,
                     instruction, mask);
    }
  }

  llvm::Function& to_;
  const Shapes& shapes_;
  const std::vector<Step>& steps_;
  const VectorOptions& options_;
  LaneBuilder builder_;
  Forms forms_;
  Staging staging_;
  AccessWriter accesses_;
  MatrixWriter matrices_;
  std::vector<Place> places_;
  llvm::DenseMap<const llvm::PHINode*, Variables> phis_;
  std::vector<llvm::AllocaInst*> variables_;
};

/// A vector or a struct that differs between lanes can only be put together
/// for a call, or be taken apart after one.
bool is_beyond_lanes(const Instruction& instruction, const Shapes& shapes) {
  if (instruction.getType()->isVoidTy() || is_scalar(instruction.getType()) ||
      shapes.of(&instruction).is_uniform()) {
    return false;
  }
  if (is_insertion(&instruction)) {
    return !llvm::all_of(instruction.users(), [](const llvm::User* user) {
      return is_insertion(user) || llvm::isa<llvm::CallInst>(user);
    });
  }
  return !llvm::isa<llvm::CallInst, llvm::AtomicCmpXchgInst>(instruction) ||
         !llvm::all_of(instruction.users(), [](const llvm::User* user) {
           return is_extraction(user) && is_scalar(user->getType()) &&
                  llvm::all_of(llvm::drop_begin(user->operand_values()),
                               llvm::IsaPred<llvm::Constant>);
         });
}

VectorObstacle find_obstacle(const llvm::Function& kernel, const Shapes& shapes,
                             const VectorUnit& unit) {
  size_t length = 0;
  for (const Instruction& instruction : llvm::instructions(kernel)) {
    if (is_beyond_lanes(instruction, shapes)) {
      return VectorObstacle::values;
    }
    if (callee_of(&instruction) == lane_operation::guard &&
        !llvm::all_of(llvm::drop_begin(inputs_of(instruction)),
                      [&](const Value* bound) {
                        return shapes.of(bound).is_uniform();
                      })) {
      return VectorObstacle::values;
    }
    const bool is_wide = !shapes.of(&instruction).is_patterned();
    length += instruction.mayReadOrWriteMemory() ? 4 * unit.parts()
              : is_wide                          ? unit.parts()
                                                 : 1;
  }
  return length > max_length ? VectorObstacle::length : VectorObstacle::none;
}

const NamedPass vectorise_pass("vectorise", [](llvm::Module& module) {
  vectorise(module, {.unit = {.width = 8}, .arguments = {}, .is_full = true});
  run_llvm_passes(module, "function(adce,simplifycfg)");
});

}  // namespace

VectorObstacle vectorise(llvm::Module& module, const VectorOptions& options) {
  llvm::Function& scalar = *module.getFunction(kernel_symbol);
  auto shapes = std::make_unique<Shapes>(scalar, options.unit.width);
  const VectorObstacle obstacle = find_obstacle(scalar, *shapes, options.unit);
  if (obstacle != VectorObstacle::none) {
    return obstacle;
  }
  llvm::Function* vector = llvm::Function::Create(
      scalar.getFunctionType(), scalar.getLinkage(), "", module);
  Vectoriser(scalar, *vector, *shapes, options).run();
  shapes.reset();
  vector->takeName(&scalar);
  scalar.eraseFromParent();
  return VectorObstacle::none;
}

}  // namespace metalloid::compiler::cpu
