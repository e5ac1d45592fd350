#include "check/monitor/monitor.h"

#include <unistd.h>

#include <cstring>

#include "backend/cpu/machine.h"
#include "backend/geometry.h"
#include "base/checked.h"
#include "check/monitor/results.h"
#include "check/monitor/sample.h"
#include "check/monitor/waits.h"
#include "check/monitor/wraps.h"
#include "check/process/watchdog.h"

namespace metalloid::check {
namespace {

using __rt::Event;

constexpr uint64_t accesses_per_thread = 128;

/// Runs each group's threads as fibers, and hears all that they do.
class Monitor {
 public:
  Monitor(const Program& program, const Launch& launch,
          const LaneFiller& filler, Log& log)
      : program_(program),
        hooks_(program.hooks()),
        launch_(launch),
        log_(log),
        regions_(launch, program.threadgroup_variables()),
        recorder_(program, log),
        waits_(filler, order_, accesses_, recorder_) {
    Plan unpacked = launch.plan;
    unpacked.block_size = unpacked.group_size;
    work_ = {.geometry = backend::geometry_of(unpacked, {}),
             .units = backend::triple_of(unpacked.groups),
             .arguments = regions_.arguments().data()};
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
    log_.digest = waits_.has_read_inactive_lane() ? digest_of(regions_) : 0;
  }

 private:
  // The hooks are plain functions, and a process makes only one check.
  static inline Monitor* instance = nullptr;

  template <Access access, bool is_use = true>
  static void touch(const void* address, __rt::u64 size, uint32_t alignment,
                    Site site) {
    instance->accesses_.touch<access, is_use>(address, size, alignment, site);
  }

  void install_hooks() {
    hooks_.read = touch<Access::read>;
    hooks_.write = touch<Access::write>;
    hooks_.atomic_load = touch<Access::atomic_read>;
    hooks_.atomic_store = touch<Access::atomic_write, false>;
    hooks_.atomic_update = touch<Access::atomic_write>;
    hooks_.copy = touch<Access::read, false>;
    hooks_.declare = [](void* address, const __rt::Variable* variable) {
      instance->accesses_.own().declare(address, *variable);
      instance->hooks_.has_unwritten = 1;
    };
    hooks_.read_local = [](const void* address, __rt::u64 size, uint32_t is_use,
                           Site site) {
      instance->accesses_.read_local(address, size, is_use != 0, site);
    };
    hooks_.write_local = [](const void* address, __rt::u64 size) {
      Privates& own = instance->accesses_.own();
      own.write(address, size);
      instance->hooks_.has_unwritten = own.has_unwritten() ? 1 : 0;
    };
    hooks_.stray = [](__rt::u64 size, Site site) {
      return instance->accesses_.stray_private(size, site);
    };
    hooks_.event = [](Event event, __rt::u64 a, __rt::u64 b, uint32_t sign,
                      Site site) {
      instance->hear(event, a, b, static_cast<char>(sign), site);
    };
    hooks_.derive = [](__rt::u64 a, __rt::u64 b, __rt::u64 result) {
      instance->wraps_.derive(instance->order_.running().index, a, b, result);
    };
    hooks_.begin = [](uint32_t thread) {
      instance->wraps_.begin_thread(thread);
      instance->resume(thread);
      instance->accesses_.own().clear();
    };
    hooks_.wait = [](int flags, Site site) {
      instance->accesses_.settle();
      instance->waits_.wait(flags, site);
    };
    hooks_.resume = [](uint32_t thread) { instance->resume(thread); };
    hooks_.end = [] {
      instance->accesses_.settle();
      instance->waits_.end();
    };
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
    order_.begin_group(group, size.x * size.y * size.z);
    work_.begin = group;
    work_.end = group + 1;
    backend::cpu::FiberTeam::of_this_thread().run(
        work_, program_.thread(), program_.stack_bytes(), &waits_);
    log_.groups_done.store(log_.groups_done + 1, std::memory_order_relaxed);
  }

  void resume(uint32_t thread) {
    accesses_.run_thread(thread);
    hooks_.has_wrapped = wraps_.has_any(thread) ? 1 : 0;
    hooks_.has_unwritten = accesses_.own().has_unwritten() ? 1 : 0;
  }

  void hear(Event event, uint64_t a, uint64_t b, char sign, Site site) {
    const ThreadId thread = order_.running();
    const auto fault = [&](Cause cause) {
      return Fault{.cause = cause,
                   .site = site,
                   .thread = thread,
                   .a = a,
                   .b = b,
                   .sign = sign};
    };
    switch (event) {
      case Event::signed_overflow:
        return recorder_.add(fault(Cause::signed_overflow));
      case Event::zero_divisor:
        return recorder_.add(fault(Cause::zero_divisor));
      case Event::bad_conversion:
        return recorder_.add(fault(Cause::bad_conversion));
      case Event::bad_index:
        return recorder_.add(fault(Cause::bad_index));
      case Event::wrap:
        wraps_.wrapped(fault(Cause::wrap));
        hooks_.has_wrapped = wraps_.has_any(thread.index) ? 1 : 0;
        return;
      case Event::offset:
        return wraps_.use_as_offset(thread.index, a, site);
      case Event::early_return:
        return waits_.return_early();
      case Event::signed_scan:
        return waits_.scan_signed();
      case Event::fence:
        return order_.fence(a != 0);
      case Event::expose:
        return accesses_.own().expose(a, b);
    }
  }

  static void raise_alarm(int signal) {
    Monitor& self = *instance;
    const Site latest = self.hooks_.latest;
    self.recorder_.stop_at(
        {.cause = signal == 0 ? Cause::timeout : Cause::crash,
         .site = latest != 0 ? latest : self.accesses_.last_site(),
         .thread = self.order_.running(),
         .a = static_cast<uint64_t>(signal)});
  }

  const Program& program_;
  __rt::Hooks& hooks_;
  const Launch& launch_;
  Log& log_;
  Regions regions_;
  Recorder recorder_;
  Order order_;
  Accesses accesses_{regions_, order_, recorder_};
  Waits waits_;
  Wraps wraps_;
  __rt::Work work_ = {};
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
