#include "check/monitor.h"

#include <unistd.h>

#include <cstring>

#include "backend/cpu/fiber_team.h"
#include "backend/cpu/machine.h"
#include "base/checked.h"
#include "check/accesses.h"
#include "check/results.h"
#include "check/sample.h"
#include "check/watchdog.h"
#include "check/wraps.h"

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "The checker switches between threads, which needs x86-64 or arm64."
#endif

// clang-format off
#include "prelude/cpu/switch.h"
#include "prelude/cpu/fibers.h"
// clang-format on

namespace metalloid::check {
namespace {

using __rt::Event;

constexpr uint64_t accesses_per_thread = 128;

// The scheduler's own frame, above a thread's, holds its Place and first Link.
constexpr uintptr_t scheduler_frame_bytes = 512;

/// Runs each group's threads as fibers, and hears all that they do.
class Monitor {
 public:
  Monitor(const Program& program, const Launch& launch,
          const LaneFiller& filler, Log& log)
      : program_(program),
        hooks_(program.hooks()),
        launch_(launch),
        filler_(filler),
        log_(log),
        regions_(launch, hooks_.threadgroup_variables),
        recorder_(program, log) {
    const Plan& plan = launch.plan;
    Plan unpacked = plan;
    unpacked.block_size = plan.group_size;
    work_ = {.geometry = backend::geometry_of(unpacked, {}),
             .units = backend::triple_of(plan.groups),
             .arguments = regions_.arguments().data()};
    work_.team =
        &backend::cpu::FiberTeam::ready_for(work_, program.stack_bytes());
    accesses_.allow(work_.team, sizeof(backend::cpu::FiberTeam));
    accesses_.allow(work_.arguments, launch.parameter_count * sizeof(void*));
    accesses_.allow(reinterpret_cast<void*>(program.start()),
                    program.size_bytes());
  }

  void run() {
    instance = this;
    install_hooks();
    start_watchdog(raise_alarm, log_.groups_done,
                   launch_.options.timeout_seconds);
    run_groups();
    stop_timeout();
    wraps_.report(recorder_);
    if (!log_.is_sampled) {
      log_unwritten(regions_, log_);
    }
    log_.digest = has_read_inactive_lane_ ? digest_of(regions_) : 0;
  }

 private:
  struct Thread {
    Accesses::Own own;
    bool has_returned = false;

    /// The SIMD operation that it waits at.
    __rt::Combine combine = nullptr;
    int flags = 0;
    const void* pc = nullptr;
  };

  /// The barrier that threads are arriving at.
  struct Barrier {
    uint64_t number = 0;
    uint32_t arrivals = 0;
    uint32_t first_thread = 0;
    int flags = ~0;
    const void* pc = nullptr;
  };

  /// The threads that have ended since the last barrier.
  struct Leavers {
    uint32_t count = 0;
    uint32_t first_thread = 0;
  };

  // The hooks are plain functions, and a process makes only one check.
  static inline Monitor* instance = nullptr;

  template <Access access, bool is_aligned, bool also_reads = false>
  static void touch(const void* address, __rt::u64 size, const void* pc) {
    instance->accesses_.touch<access, is_aligned, also_reads>(address, size,
                                                              pc);
  }

  template <auto method, class Result, class... Arguments>
  static void bind(Result (*&hook)(Arguments...)) {
    hook = [](Arguments... arguments) {
      return (instance->*method)(arguments...);
    };
  }

  void install_hooks() {
    hooks_.read = touch<Access::read, true>;
    hooks_.write = touch<Access::write, true>;
    hooks_.unaligned_read = touch<Access::read, false>;
    hooks_.unaligned_write = touch<Access::write, false>;
    hooks_.atomic_load = touch<Access::atomic_read, true>;
    hooks_.atomic_store = touch<Access::atomic_write, true>;
    hooks_.atomic_update = touch<Access::atomic_write, true, true>;
    bind<&Monitor::hear>(hooks_.event);
    bind<&Monitor::derive>(hooks_.derive);
    bind<&Monitor::wait_at_barrier>(hooks_.barrier);
    bind<&Monitor::wait_at_operation>(hooks_.collective);
    bind<&Monitor::threadgroup_variable>(hooks_.threadgroup_variable);
    bind<&Monitor::private_variable>(hooks_.private_variable);
    bind<&Monitor::read_inactive_lane>(hooks_.inactive_lane);
  }

  /// Goes over to the sample as soon as the whole looks too large.
  void run_groups() {
    const Plan& plan = launch_.plan;
    const uint64_t total = plan.groups.x * plan.groups.y * plan.groups.z;
    const uint64_t most_threads = launch_.options.max_threads;
    const uint64_t most_accesses =
        saturating_multiply(most_threads, accesses_per_thread);
    log_.groups_planned = total;
    uint64_t next = 0;
    while (next < total && plan.total_threads <= most_threads &&
           (accesses_.count() <= most_accesses / accesses_per_thread ||
            accesses_.count() / next <= most_accesses / total)) {
      run_group(next++);
    }
    if (next < total) {
      std::vector<uint64_t> sample = sample_of(plan);
      std::erase_if(sample, [&](uint64_t group) { return group < next; });
      log_.groups_planned = next + sample.size();
      log_.is_sampled = log_.groups_planned < total;
      for (const uint64_t group : sample) {
        run_group(group);
      }
    }
  }

  void run_group(uint64_t group) {
    const __rt::SmallTriple size =
        __rt::group_at(work_.geometry, __rt::unit_at(work_, group)).size;
    group_threads_ = size.x * size.y * size.z;
    order_.begin_group(group, group_threads_);
    returned_ = {};
    fell_off_ = {};
    work_.begin = group;
    work_.end = group + 1;
    __rt::run_fibers(work_, __rt::lane_main<run_thread>);
    log_.groups_done.store(log_.groups_done + 1, std::memory_order_relaxed);
  }

  static void run_thread(void* const* arguments, const __rt::Place& place) {
    Monitor& self = *instance;
    Thread& thread = self.threads_[place.index];
    thread.own.stack_top =
        reinterpret_cast<uintptr_t>(&place) + scheduler_frame_bytes;
    thread.own.privates.clear();
    thread.has_returned = false;
    self.wraps_.begin_thread(place.index);
    self.resume(__rt::running().lane);
    self.program_.thread()(arguments, place);
    self.accesses_.run_thread(thread.own);
    Leavers& leavers = thread.has_returned ? self.returned_ : self.fell_off_;
    if (leavers.count++ == 0) {
      leavers.first_thread = place.index;
    }
  }

  void resume(__rt::Lane* lane) {
    accesses_.run_thread(threads_[lane->index].own);
    order_.run_thread(lane->index);
    hooks_.lane = lane;
    hooks_.has_wrapped = wraps_.has_any(lane->index) ? 1 : 0;
  }

  Fault fault_at(Cause cause, const void* pc) const {
    return {.cause = cause,
            .site = recorder_.site_of(pc),
            .thread = order_.running()};
  }

  void wait_at_barrier(int flags, const void* pc) {
    __rt::Lane* lane = hooks_.lane;
    threads_[lane->index].has_returned = false;
    if (barrier_.arrivals++ == 0) {
      barrier_.pc = pc;
      barrier_.first_thread = lane->index;
    } else if (pc != barrier_.pc) {
      Fault fault = fault_at(Cause::other_barrier, pc);
      fault.other_site = recorder_.site_of(barrier_.pc);
      fault.other_thread = {fault.thread.group, barrier_.first_thread};
      recorder_.add(fault);
    }
    barrier_.flags &= flags;
    const uint64_t number = barrier_.number;
    __rt::pass_on(lane);
    resume(lane);
    if (number == barrier_.number) {
      report_absent(Cause::returned_before_barrier, returned_);
      report_absent(Cause::skipped_barrier, fell_off_);
      order_.pass_barrier(barrier_.flags);
      barrier_ = {.number = number + 1};
    }
  }

  void report_absent(Cause cause, Leavers& leavers) {
    if (leavers.count != 0) {
      Fault fault = fault_at(cause, barrier_.pc);
      fault.other_thread = {fault.thread.group, leavers.first_thread};
      fault.a = barrier_.arrivals;
      fault.b = group_threads_;
      recorder_.add(fault);
      leavers = {};
    }
  }

  void wait_at_operation(void* mine, __rt::Combine combine, int flags,
                         const void* pc) {
    __rt::Lane* lane = hooks_.lane;
    Thread& thread = threads_[lane->index];
    thread.combine = combine;
    thread.flags = flags;
    thread.pc = pc;
    __rt::SimdGroup& simd = *lane->simd;
    const uint32_t index = lane->index % 32;
    simd.keys[index] =
        lane->link->hash() ^ reinterpret_cast<uintptr_t>(combine);
    simd.operands[index] = mine;
    simd.combines[index] = [](void* const* lanes, unsigned active) {
      instance->run_operation(lanes, active);
    };
    simd.waiting |= 1U << index;
    __rt::pass_on(lane);
    resume(lane);
  }

  /// Its own accesses come after all earlier ones, and before all later ones.
  void run_operation(void* const* lanes, uint32_t active) {
    const uint32_t simd_group = hooks_.lane->index / 32;
    const Thread& first = threads_[simd_group * 32 + std::countr_zero(active)];
    order_.join_lanes(simd_group, active, first.flags);
    if (first.combine != nullptr) {
      operation_ = first.pc;
      accesses_.set_operation(operation_);
      first.combine(lanes, active);
      accesses_.set_operation(nullptr);
      order_.join_lanes(simd_group, active, first.flags);
    }
  }

  void read_inactive_lane(void* value, __rt::u64 size, unsigned source) {
    Fault fault = fault_at(Cause::inactive_lane, operation_);
    fault.a = source;
    recorder_.add(fault);
    has_read_inactive_lane_ = true;
    std::memset(value, filler_.sites.contains(fault.site) ? filler_.byte : 0,
                size);
  }

  void* threadgroup_variable(const void* key, const __rt::Variable& variable) {
    return regions_.threadgroup_variable(key, variable);
  }

  void private_variable(void* address, const __rt::Variable& variable) {
    threads_[hooks_.lane->index].own.privates.declare(address, variable);
  }

  void derive(__rt::u64 a, __rt::u64 b, __rt::u64 result) {
    wraps_.derive(hooks_.lane->index, a, b, result);
  }

  void hear(Event event, __rt::u64 a, __rt::u64 b, const char* text,
            const void* pc) {
    const uint32_t index = hooks_.lane->index;
    const auto fault = [&](Cause cause) {
      Fault made = fault_at(cause, pc);
      made.a = a;
      made.b = b;
      made.text = text;
      return made;
    };
    switch (event) {
      case Event::signed_overflow:
        return recorder_.add(fault(Cause::signed_overflow));
      case Event::zero_divisor:
        return recorder_.add(fault(Cause::zero_divisor));
      case Event::bad_conversion:
        // MSL defines the result for NaN.
        if ((a & 0x7fffffff) <= 0x7f800000) {
          recorder_.add(fault(Cause::bad_conversion));
        }
        return;
      case Event::bad_index:
        return recorder_.add(fault(Cause::bad_index));
      case Event::outside_object:
        return recorder_.add(fault(Cause::outside_private));
      case Event::array_begins:
        return threads_[index].own.privates.begin_array(a, b);
      case Event::array_ends:
        return threads_[index].own.privates.end_array();
      case Event::element:
        if (threads_[index].own.privates.overruns(a, b)) {
          recorder_.add(fault(Cause::outside_private));
        }
        return;
      case Event::wrap:
        wraps_.wrapped(fault(Cause::wrap));
        hooks_.has_wrapped = wraps_.has_any(index) ? 1 : 0;
        return;
      case Event::offset:
        return wraps_.use_as_offset(index, a, recorder_.site_of(pc));
      case Event::early_return:
        threads_[index].has_returned = true;
        return;
      case Event::fence:
        return order_.fence(a != 0);
      case Event::act_for_lane:
        return order_.run_thread(index / 32 * 32 + static_cast<uint32_t>(a));
    }
  }

  static void raise_alarm(int signal, const void* pc) {
    Monitor& self = *instance;
    Fault fault =
        self.fault_at(signal == 0 ? Cause::timeout : Cause::crash, pc);
    // Clang's unoptimised code spends most of its time in hooks for its locals.
    fault.other_site = self.recorder_.site_of(
        self.program_.is_by_clang() ? self.accesses_.last_pc_anywhere()
                                    : self.accesses_.last_pc());
    fault.a = static_cast<uint64_t>(signal);
    self.recorder_.stop_at(fault);
  }

  const Program& program_;
  __rt::Hooks& hooks_;
  const Launch& launch_;
  const LaneFiller& filler_;
  Log& log_;
  Regions regions_;
  Recorder recorder_;
  Order order_;
  Accesses accesses_{regions_, order_, recorder_};
  Wraps wraps_;

  __rt::Work work_ = {};
  std::vector<Thread> threads_ = std::vector<Thread>(1024);
  uint32_t group_threads_ = 0;
  Barrier barrier_;
  Leavers returned_;
  Leavers fell_off_;
  const void* operation_ = nullptr;
  bool has_read_inactive_lane_ = false;
};

}  // namespace

void monitor_launch(const Program& program, const Launch& launch,
                    const LaneFiller& filler, Log& log) {
  try {
    const backend::cpu::StandardArithmetic arithmetic;
    Monitor monitor(program, launch, filler, log);
    monitor.run();
    log.ending = Log::Ending::finished;
    _exit(0);
  } catch (const std::exception& error) {
    std::strncpy(log.failure.data(), error.what(), log.failure.size() - 1);
    log.ending = Log::Ending::failed;
  }
  _exit(0);
}

}  // namespace metalloid::check
