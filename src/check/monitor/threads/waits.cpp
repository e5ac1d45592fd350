#include "check/monitor/threads/waits.h"

#include <cstring>
#include <optional>
#include <utility>

#include "backend/cpu/collectives.h"
#include "check/monitor/threads/lane_values.h"

namespace metalloid::check {

using __rt::Collective;
using __rt::Lane;
using backend::cpu::first_of;

void Waits::begin_group(const __rt::GroupPlace& group) {
  threads_.assign(size_t{group.size.x} * group.size.y * group.size.z, {});
  returned_ = {};
  gone_past_ = {};
}

Fault Waits::fault_of(Cause cause, uint32_t thread) const {
  return {.cause = cause,
          .site = threads_[thread].site,
          .thread = {order_.running().group, thread}};
}

void Waits::leave(uint32_t thread) {
  if (std::exchange(threads_[thread].has_left, true)) {
    return;
  }
  Leavers& leavers = threads_[thread].has_returned ? returned_ : gone_past_;
  if (leavers.count++ == 0) {
    leavers.first_thread = thread;
  }
}

void Waits::open_barrier(Lane* lanes, const uint32_t* arrived,
                         uint32_t simd_groups) {
  uint32_t arrivals = 0;
  uint32_t first = 0;
  int flags = ~0;
  for (uint32_t simd = 0; simd < simd_groups; ++simd) {
    const uint32_t start = simd * 32;
    backend::cpu::for_each_lane(arrived[simd], [&](uint32_t lane) {
      Thread& thread = threads_[start + lane];
      first = arrivals++ == 0 ? start + lane : first;
      flags &= thread.flags;
      thread.has_returned = false;
      thread.has_left = false;
      if (thread.site != threads_[first].site) {
        Fault fault = fault_of(Cause::other_barrier, start + lane);
        fault.other_site = threads_[first].site;
        fault.other_thread = {fault.thread.group, first};
        recorder_.add(fault);
      }
    });
    // These wait further on, for the lanes that are here.
    backend::cpu::for_each_lane(*lanes[start].unended & ~arrived[simd],
                                [&](uint32_t lane) { leave(start + lane); });
  }
  const auto report = [&](Cause cause, Leavers& leavers) {
    if (leavers.count != 0) {
      Fault fault = fault_of(cause, first);
      fault.other_thread = {fault.thread.group, leavers.first_thread};
      fault.a = arrivals;
      fault.b = threads_.size();
      recorder_.add(fault);
      leavers = {};
    }
  };
  report(Cause::returned_before_barrier, returned_);
  report(Cause::skipped_barrier, gone_past_);
  order_.pass_barrier(flags);
}

void Waits::complete(Lane* lanes, uint32_t active) {
  const Lane& first = lanes[first_of(active)];
  const Collective collective = first.request.collective();
  // Such a vote only works out which lanes are active.
  if (collective == Collective::agree) {
    return;
  }
  order_.join_lanes(first.index / 32, active, threads_[first.index].flags);
  pass_shadows(lanes, active, &shadows_[lanes->index]);
  switch (collective) {
    case Collective::shuffle:
      return check_shuffle(lanes, active);
    case Collective::product:
      return check_product(lanes, active);
    case Collective::reduce_int:
      return check_totals(lanes, active, false);
    case Collective::scan_uint:
      if (threads_[first.index].is_signed_scan) {
        backend::cpu::for_each_lane(active, [&](uint32_t lane) {
          threads_[lanes[lane].index].is_signed_scan = false;
        });
        check_totals(lanes, active, true);
      }
      return;
    case Collective::load_16:
    case Collective::store_16:
      return move_elements(lanes, active, 2,
                           collective == Collective::store_16);
    case Collective::load_32:
    case Collective::store_32:
      return move_elements(lanes, active, 4,
                           collective == Collective::store_32);
    default:
      return;
  }
}

void Waits::release(Lane* lanes, uint32_t active) {
  backend::cpu::for_each_lane(active, [&](uint32_t lane) {
    shadows_[lanes->index + lane].sent.tag = 0;
  });
}

Tag Waits::read_absent_lane(uint32_t thread, Site site, uint32_t lane,
                            uint32_t width) {
  Fault fault = fault_of(Cause::idle_lane, thread);
  fault.site = site;
  fault.a = lane;
  fault.b = width;
  recorder_.add(fault);
  fault.cause = Cause::inactive_lane;
  return origins_.tag_of(fault);
}

void Waits::read_inactive_lane(const Lane& lane, uint32_t source,
                               uint64_t mask) {
  __rt::LaneShadow& received = shadows_[lane.index].received;
  // A lane that is not there has been reported as that.
  if (received.tag == 0) {
    received.tag =
        read_absent_lane(lane.index, threads_[lane.index].site, source);
  }
  received.masks[0] = mask;
}

void Waits::check_shuffle(const Lane* lanes, uint32_t active) {
  if (active == backend::cpu::all_lanes) {
    return;
  }
  backend::cpu::for_each_lane(active, [&](uint32_t lane) {
    const uint32_t source = source_of(lanes[lane]);
    if ((active >> source & 1) == 0) {
      read_inactive_lane(lanes[lane], source, UINT32_MAX);
    }
  });
}

/// A lane's results need its row of one matrix, and its columns of the other.
void Waits::check_product(const Lane* lanes, uint32_t active) {
  if (active == backend::cpu::all_lanes) {
    return;
  }
  backend::cpu::for_each_lane(active, [&](uint32_t lane) {
    for (uint32_t rest = ~active; rest != 0; rest &= rest - 1) {
      const uint32_t source = first_of(rest);
      if (__rt::matrix_row(source) == __rt::matrix_row(lane) ||
          __rt::matrix_column(source) == __rt::matrix_column(lane)) {
        read_inactive_lane(lanes[lane], source, UINT64_MAX);
        return;
      }
    }
  });
}

/// Only results count, since the order of their terms is not the user's. The
/// report names the first step that overflows in the order of the lanes.
void Waits::check_totals(const Lane* lanes, uint32_t active, bool is_scan) {
  bool has_undefined = false;
  backend::cpu::for_each_lane(active, [&](uint32_t lane) {
    has_undefined |= shadows_[lanes[lane].index].sent.tag != 0;
  });
  const __rt::Request request = lanes[first_of(active)].request;
  const bool is_sum = request.combiner() == __rt::Combiner::sum;
  if (has_undefined ||
      (!is_sum && request.combiner() != __rt::Combiner::product)) {
    return;
  }
  const auto overflows = [](double value) {
    return value < INT32_MIN || value > INT32_MAX;
  };
  for (uint32_t start = 0; start < 32; start += request.width()) {
    std::optional<Fault> first;
    bool is_wrong = false;
    double total = is_sum ? 0 : 1;
    const auto with = [&](const Lane& lane, int32_t term) {
      const double result = is_sum ? total + term : total * term;
      if (!first && overflows(result)) {
        first = fault_of(Cause::signed_overflow, lane.index);
        first->a = static_cast<uint64_t>(static_cast<int64_t>(total));
        first->b = static_cast<uint64_t>(int64_t{term});
        first->sign = is_sum ? '+' : '*';
      }
      return result;
    };
    backend::cpu::for_each_lane(
        active & (~0U >> (32 - request.width()) << start), [&](uint32_t index) {
          const Lane& lane = lanes[index];
          if (is_scan) {
            is_wrong |=
                overflows(with(lane, static_cast<int32_t>(lane.value >> 32)));
          }
          total = with(lane, static_cast<int32_t>(lane.value));
        });
    if (first && (is_scan ? is_wrong : overflows(total))) {
      recorder_.add(*first);
    }
  }
}

/// These accesses come after all earlier ones of the lanes, and before all
/// later ones.
void Waits::move_elements(const Lane* lanes, uint32_t active, uint32_t size,
                          bool is_store) {
  backend::cpu::for_each_lane(active, [&](uint32_t index) {
    const Lane& lane = lanes[index];
    const Site site = threads_[lane.index].site;
    order_.run_thread(lane.index);
    __rt::LaneShadows& shadows = shadows_[lane.index];
    const auto* pair = reinterpret_cast<const std::byte*>(&lane.value);
    const uint64_t element_bits = (uint64_t{1} << 8 * size) - 1;
    for (uint32_t half = 0; half < 2; ++half) {
      void* address = std::bit_cast<void*>(lane.operands[half]);
      const __rt::Row row = accesses_.row_near(address);
      const uint32_t shift = 8 * size * half;
      uint64_t mask = shadows.sent.masks[0] >> shift & element_bits;
      if (is_store) {
        std::memcpy(hooks_.write_mask, &mask, size);
        accesses_.write(address, size, size, row, site,
                        mask != 0 ? shadows.sent.tag : 0);
        // Races looks at what a write has changed before the next one.
        std::memcpy(address, pair + size_t{half} * size, size);
      } else if (const Tag tag =
                     accesses_.read(address, size, size, row, site)) {
        std::memcpy(&mask, hooks_.read_mask, size);
        shadows.received.masks[0] |= mask << shift;
        shadows.received.tag = tag;
      }
    }
    accesses_.settle();
  });
  order_.join_lanes(lanes->index / 32, active, ~0);
}

}  // namespace metalloid::check
