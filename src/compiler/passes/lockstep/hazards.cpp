#include "compiler/passes/lockstep/hazards.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>
#include <utility>

#include "compiler/passes/lockstep/critical_sections.h"
#include "compiler/passes/operations.h"

namespace metalloid::compiler {
namespace {

// Past this all accesses conflict, which keeps the time to compile in
// proportion.
constexpr size_t max_work = 10'000'000;

llvm::Value* null_if_live(llvm::Value* lanes) {
  return is_call_of(lanes, operation::live_lanes) ? nullptr : lanes;
}

/// Whether `inner` comes from `outer` by votes alone.
bool has_lanes_of(const llvm::Value* outer, llvm::Value* inner) {
  llvm::SmallSetVector<llvm::Value*, 8> masks;
  masks.insert(inner);
  for (size_t next = 0; outer != nullptr && next < masks.size(); ++next) {
    llvm::Value* mask = masks[next];
    if (mask == outer || llvm::isa_and_nonnull<llvm::UndefValue>(mask)) {
      continue;
    }
    if (auto* phi = llvm::dyn_cast_or_null<llvm::PHINode>(mask)) {
      masks.insert_range(phi->incoming_values());
    } else if (mask != nullptr && is_call_of(mask, operation::agree)) {
      masks.insert(llvm::cast<llvm::CallInst>(mask)->getArgOperand(0));
    } else {
      return false;
    }
  }
  return true;
}

/// What it fills its bytes with, if every lane does so with the same.
const llvm::Constant* constant_stored_by(const SharedAccess& access) {
  const llvm::Instruction* write = access.instruction;
  if (llvm::isa<llvm::StoreInst, llvm::MemSetInst>(write)) {
    return llvm::dyn_cast<llvm::Constant>(
        write->getOperand(llvm::isa<llvm::StoreInst>(write) ? 0 : 1));
  }
  return nullptr;
}

bool are_computed_alike(const llvm::Value* a, const llvm::Value* b,
                        int depth = 0) {
  const auto* one = llvm::dyn_cast<llvm::Instruction>(a);
  const auto* other = llvm::dyn_cast<llvm::Instruction>(b);
  if (a == b || one == nullptr || other == nullptr || depth == 6) {
    return a == b;
  }
  return llvm::isa<llvm::GetElementPtrInst, llvm::CastInst,
                   llvm::BinaryOperator>(one) &&
         one->isSameOperationAs(other) &&
         llvm::all_of(llvm::seq(one->getNumOperands()), [&](unsigned index) {
           return are_computed_alike(one->getOperand(index),
                                     other->getOperand(index), depth + 1);
         });
}

/// A thread stores a vector and then mends one component. Where threads of
/// several SIMD groups do so at one place, as in MLX's inverse FFT, that is
/// harmless only as long as each keeps its own value in a register.
bool reads_part_back(const llvm::Instruction* first,
                     const llvm::Instruction* second) {
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(first);
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(second);
  if (store == nullptr || load == nullptr || !load->isSimple() ||
      store->getParent() != load->getParent() || !store->comesBefore(load)) {
    return false;
  }
  const llvm::DataLayout& layout = load->getDataLayout();
  int64_t whole_at = 0;
  int64_t part_at = 0;
  const llvm::Value* whole = llvm::GetPointerBaseWithConstantOffset(
      store->getPointerOperand(), whole_at, layout);
  const llvm::Value* part = llvm::GetPointerBaseWithConstantOffset(
      load->getPointerOperand(), part_at, layout);
  const uint64_t whole_bytes =
      layout.getTypeStoreSize(store->getValueOperand()->getType());
  const uint64_t part_bytes = layout.getTypeStoreSize(load->getType());
  return part_bytes < whole_bytes && part_at >= whole_at &&
         std::cmp_less_equal(part_at - whole_at, whole_bytes - part_bytes) &&
         are_computed_alike(whole, part);
}

/// Whether either order gives what lanes that are in step could have got.
bool commute(const SharedAccess& earlier, const SharedAccess& later) {
  const llvm::Instruction* first = earlier.instruction;
  const llvm::Instruction* second = later.instruction;
  if (reads_part_back(first, second)) {
    return true;
  }
  if (llvm::isa<llvm::AtomicCmpXchgInst>(second)) {
    return first == second;
  }
  const auto* one = llvm::dyn_cast<llvm::AtomicRMWInst>(first);
  const auto* other = llvm::dyn_cast<llvm::AtomicRMWInst>(second);
  if (one != nullptr && other != nullptr) {
    return one->getOperation() == other->getOperation() &&
           one->getOperation() != llvm::AtomicRMWInst::Xchg &&
           one->use_empty() && other->use_empty();
  }
  const llvm::Constant* stored = constant_stored_by(earlier);
  return stored != nullptr && stored == constant_stored_by(later);
}

}  // namespace

/// A way back from an access, as far as the end of a block.
struct Hazards::Trail {
  llvm::BasicBlock* block;

  /// The best place on the way for a barrier. Its lanes hold the access's.
  Meeting meeting;

  /// The mask that those lanes have here.
  llvm::Value* lanes;

  /// The widest that a collective on the way has ordered before the access.
  llvm::Value* ordered = nullptr;
  bool has_ended = false;
  const llvm::Loop* turned = nullptr;

  friend auto operator<=>(const Trail&, const Trail&) = default;
};

/// What the lanes that take one way of a branch do before they join the rest.
struct Hazards::Arm {
  /// Each with the loop that has turned since the branch.
  llvm::SmallMapVector<const SharedAccess*, const llvm::Loop*, 4> accesses;
  bool has_barrier = false;
  bool spins = false;
};

Hazards::Hazards(llvm::Function& kernel, const msl::Entry& entry)
    : dominators_(kernel),
      post_dominators_(kernel),
      loops_(dominators_),
      uniformity_(kernel),
      fields_(dominators_),
      accesses_(find_shared_accesses(kernel, entry, fields_)),
      overlaps_(entry, fields_, uniformity_, dominators_, loops_),
      critical_(find_critical_sections(kernel, loops_, dominators_,
                                       post_dominators_)) {
  list_events(kernel);
}

void Hazards::list_events(llvm::Function& kernel) {
  using enum Event::Kind;
  // What has got no step was found to be dead before there were any.
  const bool has_steps =
      kernel.getParent()->getFunction(operation::step) != nullptr;
  llvm::ArrayRef<SharedAccess> rest = accesses_;
  for (llvm::BasicBlock& block : kernel) {
    llvm::SmallVector<Event, 1>& events = events_[&block];
    llvm::Value* lanes = nullptr;
    bool is_live = !has_steps;
    for (llvm::Instruction& each : block) {
      for (; !rest.empty() && rest.front().instruction == &each;
           rest = rest.drop_front()) {
        if (is_live) {
          events.push_back({access, &each, lanes, &rest.front()});
        }
      }
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
      if (is_call_of(&each, operation::step)) {
        lanes = null_if_live(call->getArgOperand(0));
        is_live = true;
      } else if (is_call_of(&each, operation::barrier)) {
        events.push_back({barrier, &each, nullptr});
      } else if (is_call_of(&each, operation::spin)) {
        events.push_back({spin, &each, nullptr});
      } else if (is_call_of(&each, operation::agree)) {
        events.push_back({vote, &each, null_if_live(call->getArgOperand(0))});
      } else if (call != nullptr && orders_lanes(*call)) {
        events.push_back(
            {collective, &each, null_if_live(call->getArgOperand(0))});
      }
    }
  }
}

bool Hazards::conflict(const SharedAccess& earlier, const SharedAccess& later,
                       const llvm::Loop* turned) {
  const bool may_matter = (earlier.is_write || later.is_write) &&
                          earlier.may_share_object(later) &&
                          !commute(earlier, later);
  work_ += may_matter ? 20 : 1;
  return work_ > max_work ||
         (may_matter && overlaps_.may_overlap(earlier, later, turned));
}

std::optional<Hazards::Meeting> Hazards::find_before(const SharedAccess& later,
                                                     bool follows_loops) {
  llvm::BasicBlock* block = later.instruction->getParent();
  llvm::ArrayRef<Event> events = events_[block];
  const Event* own = llvm::find_if(
      events, [&](const Event& event) { return event.access == &later; });
  if (own == events.end() || critical_.contains(later.instruction) ||
      !dominators_.isReachableFromEntry(block)) {
    return std::nullopt;
  }
  events = events.take_front(own - events.begin());
  std::set<Trail> seen;
  std::vector<Trail> pending = {
      {block, {later.instruction, own->lanes}, own->lanes}};
  for (bool is_first = true; !pending.empty(); is_first = false) {
    Trail trail = pending.back();
    pending.pop_back();
    if (const auto meeting =
            look_back(trail, is_first ? events : events_[trail.block], later)) {
      return meeting;
    }
    for (llvm::BasicBlock* from : llvm::predecessors(trail.block)) {
      const std::optional<Trail> next = trail_into(from, trail, later);
      if (next && (follows_loops || next->turned == nullptr) &&
          seen.insert(*next).second) {
        pending.push_back(*next);
      }
    }
  }
  return std::nullopt;
}

std::optional<Hazards::Meeting> Hazards::look_back(Trail& trail,
                                                   llvm::ArrayRef<Event> events,
                                                   const SharedAccess& later) {
  using enum Event::Kind;
  for (const Event& event : llvm::reverse(events)) {
    if (event.kind == access) {
      const bool is_ordered =
          trail.ordered != nullptr && has_lanes_of(trail.ordered, event.lanes);
      if (!is_ordered && conflict(*event.access, later, trail.turned)) {
        return trail.meeting;
      }
    } else if (event.kind == vote) {
      if (event.instruction == trail.lanes) {
        trail.lanes = event.lanes;
        trail.meeting = {event.instruction, event.lanes};
      }
      if (event.instruction == trail.ordered) {
        trail.ordered = nullptr;
      }
    } else if (event.kind != spin && event.lanes == nullptr) {
      trail.has_ended = true;
      break;
    } else if (event.kind == collective &&
               has_lanes_of(event.lanes, trail.lanes) &&
               (trail.ordered == nullptr ||
                has_lanes_of(event.lanes, trail.ordered))) {
      trail.ordered = event.lanes;
    }
  }
  return std::nullopt;
}

std::optional<Hazards::Trail> Hazards::trail_into(
    llvm::BasicBlock* block, Trail trail, const SharedAccess& later) const {
  const auto incoming = [&](llvm::Value* mask) {
    const auto* phi = llvm::dyn_cast_or_null<llvm::PHINode>(mask);
    return phi != nullptr && phi->getParent() == trail.block
               ? null_if_live(phi->getIncomingValueForBlock(block))
               : mask;
  };
  const bool was_ordered = trail.ordered != nullptr;
  trail.lanes = incoming(trail.lanes);
  trail.ordered = incoming(trail.ordered);
  if (trail.has_ended || (was_ordered && trail.ordered == nullptr) ||
      llvm::isa_and_nonnull<llvm::UndefValue>(trail.lanes) ||
      !dominators_.isReachableFromEntry(block)) {
    return std::nullopt;
  }
  const llvm::Loop* loop = loops_.getLoopFor(trail.block);
  if (loop != nullptr && loop->getHeader() == trail.block) {
    if (!loop->contains(block)) {
      // One barrier before the loop will do for all of its turns.
      if (loop->contains(trail.meeting.before) &&
          block == loop->getLoopPreheader()) {
        trail.meeting = {block->getTerminator(), trail.lanes};
      }
    } else if (loop->contains(later.instruction) &&
               (trail.turned == nullptr || loop->contains(trail.turned))) {
      trail.turned = loop;
    }
  }
  trail.block = block;
  return trail;
}

void Hazards::note_barrier(const Meeting& meeting) {
  llvm::SmallVector<Event, 1>& events = events_[meeting.before->getParent()];
  events.insert(
      llvm::find_if(events,
                    [&](const Event& event) {
                      return !event.instruction->comesBefore(meeting.before);
                    }),
      {Event::Kind::collective, meeting.before, meeting.lanes});
}

Hazards::Arm Hazards::walk_arm(llvm::BasicBlock* fork,
                               llvm::BasicBlock* first) {
  const llvm::BasicBlock* join = post_dominators_[fork]->getIDom()->getBlock();
  llvm::SmallSetVector<std::pair<llvm::BasicBlock*, const llvm::Loop*>, 8> ways;
  const auto go = [&](llvm::BasicBlock* block, const llvm::Loop* turned) {
    const llvm::Loop* loop = loops_.getLoopFor(block);
    if (loops_.isLoopHeader(block) && loop->contains(fork)) {
      turned = turned != nullptr && turned->contains(loop) ? turned : loop;
    }
    if (block != join && block != fork) {
      ways.insert({block, turned});
    }
  };
  go(first, nullptr);
  Arm arm;
  // NOLINTNEXTLINE(modernize-loop-convert): it grows as it is walked.
  for (size_t next = 0; next < ways.size(); ++next) {
    const auto [block, turned] = ways[next];
    work_ += 10;
    const auto passes = [&, turned = turned](const Event& event) {
      if (event.access != nullptr) {
        arm.accesses.insert({event.access, turned});
      }
      arm.spins |= event.kind == Event::Kind::spin;
      return event.kind != Event::Kind::barrier;
    };
    if (!llvm::all_of(events_[block], passes)) {
      arm.has_barrier = true;
      continue;
    }
    for (llvm::BasicBlock* successor : llvm::successors(block)) {
      go(successor, turned);
    }
  }
  return arm;
}

llvm::DenseSet<const llvm::Instruction*> Hazards::find_in_rival_arms() {
  llvm::DenseSet<const llvm::Instruction*> found;
  const auto compare = [&](const Arm& one, const Arm& other) {
    // These may wait for each other, so neither can be made to go first.
    if (one.spins || other.spins || (one.has_barrier && other.has_barrier)) {
      return;
    }
    for (const auto& [earlier, turned_first] : one.accesses) {
      if (turned_first != nullptr || other.accesses.contains(earlier)) {
        continue;
      }
      for (const auto& [later, turned] : other.accesses) {
        if (!critical_.contains(later->instruction) &&
            conflict(*earlier, *later, turned)) {
          found.insert_range(
              std::array{earlier->instruction, later->instruction});
        }
      }
    }
  };
  for (llvm::BasicBlock& fork : uniformity_.kernel()) {
    if (!uniformity_.parts_lanes(fork) ||
        !dominators_.isReachableFromEntry(&fork)) {
      continue;
    }
    if (work_ > max_work) {
      for (const SharedAccess& access : accesses_) {
        found.insert(access.instruction);
      }
      break;
    }
    std::vector<Arm> arms;
    for (const auto [index, first] : llvm::enumerate(llvm::successors(&fork))) {
      // After an early return, the last arm is the rest of the kernel.
      if (arms.empty() && index + 1 == llvm::succ_size(&fork)) {
        break;
      }
      Arm arm = walk_arm(&fork, first);
      for (const Arm& other : arms) {
        compare(other, arm);
        compare(arm, other);
      }
      if (!arm.accesses.empty()) {
        arms.push_back(std::move(arm));
      }
    }
  }
  return found;
}

}  // namespace metalloid::compiler
