#include "runtime/launch_prover.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "backend/overrun.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/small_buffer.h"
#include "compiler/intervals.h"

namespace metalloid::detail {
namespace {

using msl::ArrayAccess;
using msl::Interval;

// Halving a grid down to one thread takes two for each bit of its size.
constexpr int max_search_steps = 400;

std::optional<uint64_t> value_of(const msl::Term& argument,
                                 const backend::Launch& launch) {
  const backend::Binding& binding = launch.bindings[argument.first];
  const size_t bytes = argument.bits / 8;
  if (!binding.is_host_value || argument.number + bytes > binding.size_bytes) {
    return std::nullopt;
  }
  uint64_t value = 0;
  std::memcpy(&value,
              static_cast<const std::byte*>(binding.address) + argument.number,
              bytes);
  return value;
}

msl::Lengths lengths_of(const Size3& size) { return {size.x, size.y, size.z}; }

class Proof {
 public:
  Proof(const msl::Entry& entry, const backend::Launch& launch)
      : entry_(entry),
        launch_(launch),
        evaluator_(entry.footprint.terms,
                   [&launch](const msl::Term& term) {
                     return value_of(term, launch);
                   }),
        all_threads_(built_ins_of(whole_grid())) {}

  bool is_safe(const ArrayAccess& access) {
    return is_safe(access, all_threads_);
  }

  /// Halves the grid until one thread is left, each time keeping the first half
  /// that is not proved safe. The grid's last thread is the other suspect.
  void refuse_if_certain(const ArrayAccess& access) {
    msl::Intervals box = whole_grid();
    msl::Intervals last = box;
    for (Interval& axis : last) {
      axis.low = axis.high;
    }
    for (size_t axis = 3; axis-- > 0;) {
      while (!box[axis].is_point() && steps_left_-- > 0) {
        const Interval both = box[axis];
        box[axis].high = both.low + (both.high - both.low) / 2;
        if (is_safe(access, built_ins_of(box))) {
          box[axis] = {box[axis].high + 1, both.high};
        }
      }
    }
    refuse_if_outside(access, box);
    refuse_if_outside(access, last);
  }

 private:
  msl::Intervals whole_grid() const {
    const Size3& threads = launch_.plan.threads;
    return {{{0, threads.x - 1}, {0, threads.y - 1}, {0, threads.z - 1}}};
  }

  msl::BuiltIns built_ins_of(const msl::Intervals& box) const {
    return {lengths_of(launch_.plan.threads),
            lengths_of(launch_.plan.group_size), box};
  }

  bool fits(const ArrayAccess& access, Interval offsets, uint64_t bytes) const {
    const backend::Binding& binding = launch_.bindings[access.parameter];
    return offsets.low + binding.lead_bytes >= 0 &&
           offsets.high + binding.lead_bytes + bytes <= binding.bounds_bytes;
  }

  bool is_safe(const ArrayAccess& access, const msl::BuiltIns& threads) {
    const auto offsets =
        evaluator_.bound(access.offset, access.conditions, threads);
    return !offsets || fits(access, *offsets, access.size_bytes);
  }

  void refuse_if_outside(const ArrayAccess& access, msl::Intervals thread) {
    using Turn = msl::TermEvaluator::Turn;
    for (Interval& axis : thread) {
      axis.high = axis.low;
    }
    for (const Turn turn : {Turn::first, Turn::last}) {
      const auto offset = evaluator_.exact(access.offset, access.conditions,
                                           built_ins_of(thread), turn);
      // The part of a read that is inside may be all that the kernel uses.
      if (offset && !fits(access, {*offset, *offset},
                          access.is_write ? access.size_bytes : 1)) {
        refuse(access, thread, *offset);
      }
    }
  }

  [[noreturn]] void refuse(const ArrayAccess& access,
                           const msl::Intervals& thread, int64_t offset) const {
    const backend::Binding& binding = launch_.bindings[access.parameter];
    backend::Overrun overrun = {
        .place = access.place,
        .thread = {static_cast<uint64_t>(thread[0].low),
                   static_cast<uint64_t>(thread[1].low),
                   static_cast<uint64_t>(thread[2].low)},
        .offset_bytes = static_cast<int64_t>(static_cast<uint64_t>(offset) +
                                             binding.lead_bytes),
        .size_bytes = binding.bounds_bytes,
        .lead_bytes = binding.lead_bytes};
    overrun.set_object(entry_.parameters[access.parameter]);
    const LaunchError error = overrun.as_error(formatted(
        "[launch] {}{}. Nothing was launched. Test the index in the kernel, "
        "launch fewer threads, or give a longer array.",
        overrun.describe(entry_.name,
                         access.is_write ? "would write" : "would read"),
        access.is_write ? "" : ", and what it reads goes into an output"));
    if (access.is_write) {
      throw backend::StrayWrite(error, overrun.name);
    }
    throw LaunchError(error);
  }

  const msl::Entry& entry_;
  const backend::Launch& launch_;
  msl::TermEvaluator evaluator_;
  msl::BuiltIns all_threads_;
  int steps_left_ = max_search_steps;
};

}  // namespace

LaunchProver::LaunchProver(const msl::Entry& entry, Target target)
    : entry_(entry), guards_reads_(target == Target::cpu) {
  const msl::Footprint& footprint = entry.footprint;
  provable_ = footprint.has_all_writes &
              (guards_reads_ ? footprint.has_all_reads : ~uint64_t{0});
  if (target == Target::metal) {
    provable_ = 0;
  }
  // With simdgroup matrices a proof often fails, which costs a second compile,
  // while on the CPU a guard serves a whole SIMD group.
  for (size_t index = 0; index < std::min<size_t>(entry.parameters.size(), 64);
       ++index) {
    if (target == Target::cpu && entry.traits.simdgroup_matrices &&
        entry.parameters[index].space == msl::AddressSpace::device) {
      provable_ &= ~(uint64_t{1} << index);
    }
  }
  for (const ArrayAccess& access : footprint.accesses) {
    if (std::ranges::find(parameters_, access.parameter) == parameters_.end()) {
      parameters_.push_back(access.parameter);
    }
  }
  for (const msl::Term& term : footprint.terms) {
    if (term.kind == msl::Term::Kind::argument) {
      arguments_.push_back(&term);
    }
  }
}

uint64_t LaunchProver::hash_of(const backend::Launch& launch) const {
  SmallBuffer<uint64_t, 128> words(
      6 + 2 * (parameters_.size() + arguments_.size()));
  uint64_t* next = words.data();
  for (size_t axis = 0; axis < 3; ++axis) {
    *next++ = launch.plan.threads[axis];
    *next++ = launch.plan.group_size[axis];
  }
  for (const uint32_t parameter : parameters_) {
    *next++ = launch.bindings[parameter].lead_bytes;
    *next++ = launch.bindings[parameter].bounds_bytes;
  }
  for (const msl::Term* argument : arguments_) {
    const std::optional<uint64_t> value = value_of(*argument, launch);
    *next++ = value ? 1 : 0;
    *next++ = value.value_or(0);
  }
  return quick_hash(std::as_bytes(words.span()));
}

uint64_t LaunchProver::prove(const backend::Launch& launch) {
  if (parameters_.empty()) {
    return provable_;
  }
  const uint64_t hash = hash_of(launch);
  std::atomic<uint64_t>& slot = passed_[hash % passed_.size()];
  if (slot.load() == hash) {
    return proved();
  }
  Proof proof(entry_, launch);
  uint64_t unproved = 0;
  for (const ArrayAccess& access : entry_.footprint.accesses) {
    const uint64_t bit = uint64_t{1} << access.parameter;
    const bool decides =
        (access.is_write || guards_reads_) && (proved() & ~unproved & bit) != 0;
    if ((!decides && !access.is_certain) || proof.is_safe(access)) {
      continue;
    }
    unproved |= decides ? bit : 0;
    if (access.is_certain) {
      proof.refuse_if_certain(access);
    }
  }
  unproved_ |= unproved;
  slot = hash;
  return proved();
}

}  // namespace metalloid::detail
