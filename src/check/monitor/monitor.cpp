#include "check/monitor/monitor.h"

#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstring>

#include "backend/cpu/machine.h"
#include "backend/geometry.h"
#include "check/monitor/memory/results.h"
#include "check/monitor/sample.h"
#include "check/monitor/threads/waits.h"
#include "check/monitor/values/wraps.h"
#include "check/process/watchdog.h"

namespace metalloid::check {
namespace {

using __rt::Event;
using __rt::Row;
using __rt::u32;
using __rt::u64;

// Whether a turn is idle is told by a hash, so one alone proves nothing.
constexpr uint32_t most_idle_rounds = 1000;

/// Runs each group's threads, and hears all that they do.
class Monitor {
 public:
  Monitor(const Program& program, const Launch& launch, Log& log)
      : program_(program),
        hooks_(program.hooks()),
        launch_(launch),
        log_(log),
        regions_(launch, program.variables()),
        recorder_(program, log) {
    Plan unpacked = launch.plan;
    unpacked.block_size = unpacked.group_size;
    work_ = {.geometry = backend::geometry_of(unpacked, {}),
             .units = backend::triple_of(unpacked.groups),
             .arguments = regions_.arguments().data()};
  }

  void run() {
    self = this;
    install_access_hooks();
    install_value_hooks();
    install_thread_hooks();
    start_watchdog(raise_alarm, log_.groups_done,
                   launch_.options.timeout_seconds);
    Sample sample(launch_, !program_.traits().spins);
    while (const std::optional<uint64_t> group = sample.next(hooks_.accesses)) {
      log_.groups_planned.store(sample.planned(), std::memory_order_relaxed);
      log_.is_sampled |= *group != log_.groups_done;
      run_group(*group);
    }
    stop_timeout();
    const Size3& groups = launch_.plan.groups;
    log_.is_sampled = log_.groups_done < groups.x * groups.y * groups.z;
    if (!log_.is_sampled) {
      log_unwritten(regions_, log_);
    }
  }

 private:
  // The hooks are plain functions, and a process makes only one check.
  static inline Monitor* self = nullptr;

  void install_access_hooks() {
    hooks_.read = [](const void* address, u64 size, u32 alignment, Row row,
                     Site site) {
      return self->accesses_.read(address, size, alignment, row, site);
    };
    hooks_.write = [](void* address, u64 size, u32 alignment, Row row,
                      Site site, Tag tag) {
      self->accesses_.write(address, size, alignment, row, site, tag);
    };
    hooks_.fill = [](void* address, u64 size, u32 alignment, Row row, Site site,
                     Tag tag) {
      self->accesses_.fill({address, size, alignment, row, site}, tag);
    };
    hooks_.atomic = [](void* address, u64 size, u32 flags, Row row, Site site,
                       u64 operand) {
      return self->accesses_.atomic(
          {address, size, static_cast<u32>(size), row, site}, flags, operand);
    };
    hooks_.hold = [](const void* address, u64 size, u32 alignment, Row row,
                     Site site) {
      self->accesses_.hold({address, size, alignment, row, site});
    };
    hooks_.copy = [](void* address, u64 size, u32 alignment, Row row,
                     Site site) {
      self->accesses_.copy({address, size, alignment, row, site});
    };
    hooks_.stray = [](void* address, u64 size, u32 is_write, const void* start,
                      Row row, Site site) {
      return self->accesses_.stray({address, size, 1, row, site},
                                   is_write != 0 ? Access::write : Access::read,
                                   start);
    };
    hooks_.remember = [](const void* slot, const void* pointer,
                         const void* start, u64 size, Row row) {
      self->accesses_.pointers().remember(slot, {pointer, {start, size}, row});
    };
    hooks_.recall = [](const void* slot, const void* pointer) {
      const auto kept = self->accesses_.pointers().recall(slot, pointer);
      self->hooks_.recalled = kept.bounds;
      return kept.row;
    };
  }

  void install_value_hooks() {
    hooks_.declare = [](void* address, Row row) {
      Privates::declare(address, self->program_.variables()[row], row);
    };
    hooks_.find_tag = [](const void* address, u64 size, Site site) {
      return self->origins_.read(Privates::find_tag(address, size), site,
                                 self->order_.running());
    };
    hooks_.set_tag = [](const void* address, u64 size, Tag tag) {
      Privates::set_tag(address, size, tag);
    };
    hooks_.missing_lane = [](u32 lane, u32 width, Site site) {
      return self->waits_.read_absent_lane(self->order_.running().index, site,
                                           lane, width);
    };
    hooks_.event = [](Event event, u64 a, u64 b, u32 sign, Site site) {
      self->hear(event, a, b, static_cast<char>(sign), site);
    };
    hooks_.derive = [](u32 step, u64 a, u32 a_handle, u64 b, u32 b_handle,
                       Site site) {
      return self->wraps_.derive(std::bit_cast<__rt::Step>(step), {a, a_handle},
                                 {b, b_handle}, site);
    };
    hooks_.keep_wrap = [](const void* slot, u64 value, u64 handle) {
      self->wraps_.keep(slot, value, handle);
      self->hooks_.has_kept_wraps = 1;
    };
    hooks_.find_wrap = [](const void* slot, u64 value) -> u64 {
      return self->wraps_.find(slot, value);
    };
  }

  void install_thread_hooks() {
    hooks_.enter = [](u64 size, Site site) {
      void* frame = self->accesses_.privates().enter(size);
      if (frame == nullptr) {
        self->hooks_.latest = site != 0 ? site : self->hooks_.latest;
        raise_alarm(SIGSEGV);
      }
      return frame;
    };
    hooks_.leave = [](void* frame) { self->accesses_.privates().leave(frame); };
    hooks_.begin = [](u32 thread, u64 frame_bytes) {
      self->resume(thread);
      return frame_bytes == 0
                 ? nullptr
                 : self->accesses_.privates().frame_of(
                       self->program_.has_fibers() ? thread : 0, frame_bytes);
    };
    hooks_.wait = [](int flags, Site site) {
      self->accesses_.settle();
      self->waits_.wait(flags, site);
    };
    hooks_.resume = [](u32 thread) { self->resume(thread); };
    hooks_.end = [] {
      self->accesses_.settle();
      if (self->program_.has_fibers()) {
        self->waits_.end();
      }
    };
  }

  void run_group(uint64_t group) {
    const __rt::SmallTriple size =
        __rt::group_at(work_.geometry, __rt::unit_at(work_, group)).size;
    order_.begin_group(group, size.x * size.y * size.z);
    regions_.begin_group();
    work_.begin = group;
    work_.end = group + 1;
    if (program_.has_fibers()) {
      backend::cpu::FiberTeam::of_this_thread().run(
          work_, program_.thread(), program_.stack_bytes(), &waits_, spin);
    } else {
      program_.loop()(work_);
    }
    log_.groups_done.store(log_.groups_done + 1, std::memory_order_relaxed);
  }

  void resume(uint32_t thread) {
    order_.run_thread(thread);
    hooks_.lane = &waits_.shadows_of(thread);
  }

  void hear(Event event, uint64_t a, uint64_t b, char sign, Site site) {
    const ThreadId thread = order_.running();
    const auto add = [&](Cause cause) {
      recorder_.add({.cause = cause,
                     .site = site,
                     .thread = thread,
                     .a = a,
                     .b = b,
                     .sign = sign});
    };
    switch (event) {
      case Event::signed_overflow:
        return add(Cause::signed_overflow);
      case Event::zero_divisor:
        return add(Cause::zero_divisor);
      case Event::bad_conversion:
        return add(Cause::bad_conversion);
      case Event::infinite_half:
        return add(Cause::infinite_half);
      case Event::bad_index:
        return add(Cause::bad_index);
      case Event::overrun:
        return add(Cause::outside_part);
      case Event::false_assertion:
        return add(Cause::false_assertion);
      case Event::undefined_use:
        return origins_.use(static_cast<Tag>(a), static_cast<__rt::Use>(sign),
                            site, thread);
      case Event::wrapped_address:
        return wraps_.access(a, b, thread);
      case Event::early_return:
        return waits_.return_early();
      case Event::signed_scan:
        return waits_.scan_signed();
      case Event::fence:
        return order_.fence(static_cast<int>(a), static_cast<int>(b));
    }
  }

  static void spin(bool is_idle) {
    self->idle_rounds_ = is_idle ? self->idle_rounds_ + 1 : 0;
    if (self->idle_rounds_ == most_idle_rounds) {
      self->stop(Cause::endless_wait, 0);
    }
  }

  static void raise_alarm(int signal) {
    self->stop(signal == 0 ? Cause::timeout : Cause::crash, signal);
  }

  [[noreturn]] void stop(Cause cause, int signal) {
    recorder_.stop_at(
        {.cause = cause,
         .site = hooks_.latest != 0 ? hooks_.latest : accesses_.last_site(),
         .thread = order_.running(),
         .a = static_cast<uint64_t>(signal)});
  }

  const Program& program_;
  __rt::Hooks& hooks_;
  const Launch& launch_;
  Log& log_;
  Regions regions_;
  Recorder recorder_;
  Order order_;
  Origins origins_{program_.variables(), recorder_};
  Accesses accesses_{program_, regions_, order_, origins_, recorder_};
  Waits waits_{hooks_, order_, accesses_, origins_, recorder_};
  Wraps wraps_{regions_, recorder_};
  __rt::Work work_ = {};
  uint32_t idle_rounds_ = 0;
};

}  // namespace

void monitor_launch(const Program& program, const Launch& launch, Log& log) {
  try {
    const backend::cpu::StandardArithmetic arithmetic;
    Monitor monitor(program, launch, log);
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
