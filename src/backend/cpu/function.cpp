#include "backend/cpu/function.h"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <vector>

#include "backend/cpu/compiler.h"
#include "backend/cpu/fiber_team.h"
#include "backend/cpu/launch_faults.h"
#include "backend/cpu/machine.h"
#include "backend/cpu/threads/kernel_call.h"
#include "backend/cpu/threads/parallel_loop.h"
#include "backend/cpu/vector_team.h"
#include "backend/geometry.h"
#include "base/checked.h"
#include "base/debugging.h"
#include "base/files.h"
#include "base/format.h"
#include "base/shared_library.h"
#include "base/small_buffer.h"
#include "compiler/cpu_binary.h"
#include "metalloid/error.h"

namespace metalloid::backend::cpu {
namespace {

using Run = void(const __rt::Work&);

// Until a launch has been timed.
constexpr double guessed_thread_ns = 10;

/// A CPU thread runs one group at a time, so this is its own.
std::byte* threadgroup_memory(uint64_t size_bytes) {
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  thread_local std::vector<Line> lines;
  lines.resize(std::max<size_t>(lines.size(), size_bytes / sizeof(Line) + 1));
  return lines.front().bytes.data();
}

std::string_view describe(msl::VectorObstacle obstacle) {
  using enum msl::VectorObstacle;
  switch (obstacle) {
    case spins:
      return "a thread may spin until another stores something";
    case lone_threads:
      return "its groups have one thread";
    case length:
      return "it is too long to vectorise";
    case private_memory:
      return "each thread has more than 32 KiB of arrays";
    case recursion:
      return "it recurses";
    case jumps:
      return "it jumps into a loop";
    case barriers:
      return "its lanes may wait at barriers in both arms of a branch";
    case values:
      return "it passes on a vector or a struct that cannot be taken apart";
    case none:
    case variant:
      break;
  }
  return forbids_vectors() ? "METALLOID_CPU_PASS is 0"
                           : "too few threads are side by side";
}

std::string method_of(const msl::EntryTraits& traits,
                      const msl::CpuHeader& header) {
  if (header.width != 0) {
    return formatted("as vectors of {} threads{}", header.width,
                     traits.barriers ? ", which take turns at barriers" : "");
  }
  return formatted("{}, since {}",
                   needs_fibers(traits) ? "on fibers" : "as one loop",
                   describe(header.obstacle));
}

class CpuFunction final : public Function {
 public:
  CpuFunction(std::string_view binary, const msl::Entry& entry,
              uint32_t threads)
      : info_{.static_memory_bytes = entry.static_memory_bytes},
        entry_(entry),
        traits_(entry.traits),
        threads_(threads) {
    if (binary.size() > sizeof(header_)) {
      std::memcpy(&header_, binary.data(), sizeof(header_));
      library_ = open_library(binary.substr(sizeof(header_)));
    }
    entry_point_ = library_.find<void>(msl::cpu_entry_symbol);
    if (entry_point_ == nullptr) {
      throw DeviceError(formatted(
          "[load] Cannot load kernel '{}': {}. Check that it defines each "
          "function that it calls, and that TMPDIR allows programs to run.",
          entry.name,
          library_.failure().empty() ? "it has no entry point"
                                     : library_.failure()));
    }
    code_ = CodeRange(entry_point_);
    info_.method = method_of(traits_, header_);
    for (size_t index = 0; index < entry.parameters.size(); ++index) {
      if (is_host_sized_memory(entry.parameters[index])) {
        host_sized_parameters_.push_back(index);
      }
    }
  }

  const FunctionInfo& info() const override { return info_; }

  void launch(const Launch& launch, Queue& /*queue*/) const override {
    const Plan& plan = launch.plan;
    const Size3 unit = header_.runs_by_group ? plan.block_size : Size3{};
    const auto unit_threads = static_cast<double>(unit.x * unit.y * unit.z);
    double unit_ns = thread_ns_.load(std::memory_order_relaxed) * unit_threads;
    InterruptTimer timer;
    LaunchFaults faults(launch);
    const uint64_t slice_count = plan.slice_count();
    for (uint64_t index = 0; index < slice_count; ++index) {
      const Slice slice = plan.slice(index);
      const Size3 units = header_.runs_by_group ? slice.blocks : slice.threads;
      SliceLoop loop(*this, launch, faults,
                     {.geometry = geometry_of(plan, slice),
                      .units = triple_of(units),
                      .bounds = faults.bounds()});
      if (traits_.spins) {
        loop.let_groups_wait(entry_.name, unit.x * unit.y * unit.z);
      }
      unit_ns = loop.run(unit_ns, timer);
    }
    if (unit_ns > 0) {
      thread_ns_.store(unit_ns / unit_threads, std::memory_order_relaxed);
    }
    faults.report(entry_, has_warned_);
  }

 private:
  class SliceLoop final : public ParallelLoop {
   public:
    SliceLoop(const CpuFunction& function, const Launch& launch,
              LaunchFaults& faults, const __rt::Work& work)
        : ParallelLoop(work.units.x * work.units.y * work.units.z,
                       function.threads_),
          function_(function),
          launch_(launch),
          faults_(faults),
          work_(work) {}

   private:
    void run_chunk(uint64_t begin, uint64_t end) override {
      __rt::Work work = work_;
      work.begin = begin;
      work.end = end;
      __rt::Faults found = {};
      work.faults = &found;
      function_.run(launch_, work);
      faults_.add(found);
    }

    const CpuFunction& function_;
    const Launch& launch_;
    LaunchFaults& faults_;
    __rt::Work work_;
  };

  void run(const Launch& launch, __rt::Work& work) const {
    SmallBuffer<void*, 64> arguments(launch.bindings.size());
    for (size_t index = 0; index < launch.bindings.size(); ++index) {
      arguments[index] = launch.bindings[index].address;
    }
    const uint64_t variable_bytes = round_up(header_.variable_bytes, 64);
    std::byte* memory =
        threadgroup_memory(variable_bytes + launch.host_sized_memory_bytes);
    for (const size_t index : host_sized_parameters_) {
      arguments[index] =
          memory + variable_bytes + launch.bindings[index].offset_bytes;
    }
    work.arguments = arguments.data();
    work.variables = memory;
    const StandardArithmetic arithmetic;
    call_kernel(code_, [&] {
      if (!header_.takes_turns) {
        reinterpret_cast<Run*>(entry_point_)(work);
      } else if (header_.width != 0) {
        VectorTeam::of_this_thread().run(
            work, reinterpret_cast<__rt::FiberMain>(entry_point_),
            header_.stack_bytes);
      } else {
        FiberTeam::of_this_thread().run(
            work, reinterpret_cast<__rt::FiberMain>(entry_point_),
            header_.stack_bytes, nullptr, [](bool is_idle) {
              pause_kernel(is_idle ? Pause::is_idle : Pause::spins);
            });
      }
    });
  }

  FunctionInfo info_;
  msl::CpuHeader header_;
  SharedLibrary library_;
  void* entry_point_ = nullptr;
  CodeRange code_;
  msl::Entry entry_;
  msl::EntryTraits traits_;
  uint32_t threads_;
  std::vector<size_t> host_sized_parameters_;
  mutable std::atomic<double> thread_ns_ = guessed_thread_ns;
  mutable std::atomic<bool> has_warned_ = false;
};

}  // namespace

SharedLibrary open_library(std::string_view bytes) {
  // The loader takes a path that it has seen before for the same library.
  static std::atomic<uint64_t> counter = 0;
  const std::string name = formatted("kernel{}.{}.so", getpid(), counter++);
  if (debug_setting() != "0") {
    return SharedLibrary(keep_for_debugging(name, bytes));
  }
  const TemporaryDirectory folder;
  const std::string path = folder.file(name);
  write_file_atomically(path, bytes);
  return SharedLibrary(path);
}

std::unique_ptr<Function> load_function(const Binary& binary,
                                        const msl::Entry& entry,
                                        uint32_t threads) {
  return std::make_unique<CpuFunction>(binary, entry, threads);
}

}  // namespace metalloid::backend::cpu
