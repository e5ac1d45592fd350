#include "backend/cpu/function.h"

#include <atomic>
#include <vector>

#include "backend/cpu/compiler.h"
#include "backend/cpu/fiber_team.h"
#include "backend/cpu/machine.h"
#include "backend/cpu/parallel_loop.h"
#include "backend/cpu/translation.h"
#include "backend/entry_text.h"
#include "base/files.h"
#include "base/format.h"
#include "base/shared_library.h"
#include "base/small_buffer.h"
#include "metalloid/error.h"

namespace metalloid::backend::cpu {
namespace {

using Run = void(const __rt::Work&);

// Until a launch has been timed.
constexpr double guessed_thread_ns = 10;

/// This CPU thread's host-sized threadgroup memory.
std::byte* threadgroup_memory(uint64_t size_bytes) {
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  thread_local std::vector<Line> lines;
  lines.resize(std::max<size_t>(lines.size(), size_bytes / sizeof(Line) + 1));
  return lines.front().bytes.data();
}

class CpuFunction final : public Function {
 public:
  CpuFunction(const BinaryParts& parts, const msl::Entry& entry,
              uint32_t threads)
      : info_{read_signature(parts.shared_library, entry.parameters.size())},
        library_(open_library(parts.shared_library)),
        run_(library_.find<Run>("__metalloid_run")),
        traits_(entry.traits),
        stack_bytes_(parts.stack_bytes),
        threads_(threads) {
    const auto* bytes = library_.find<uint64_t>("__metalloid_static_bytes");
    const auto* uses_fibers = library_.find<bool>("__metalloid_uses_fibers");
    const auto* method = library_.find<char>("__metalloid_method");
    if (run_ == nullptr || bytes == nullptr || uses_fibers == nullptr ||
        method == nullptr) {
      throw DeviceError(formatted(
          "[load] Cannot load kernel '{}': {}. Check that it defines each "
          "function that it calls, and that TMPDIR allows programs to run.",
          entry.name, library_ ? "it has no entry point" : library_.failure()));
    }
    info_.static_memory_bytes = *bytes;
    info_.method = method;
    uses_fibers_ = *uses_fibers;
    for (size_t index = 0; index < entry.parameters.size(); ++index) {
      if (is_host_sized_memory(entry.parameters[index])) {
        host_sized_parameters_.push_back(index);
      }
    }
  }

  const FunctionInfo& info() const override { return info_; }

  void launch(const Launch& launch, Queue& /*queue*/) const override {
    const Plan& plan = launch.plan;
    const Size3 unit = runs_by_group(traits_) ? plan.block_size : Size3{};
    const auto unit_threads = static_cast<double>(unit.x * unit.y * unit.z);
    double unit_ns = thread_ns_.load(std::memory_order_relaxed) * unit_threads;
    InterruptTimer timer;
    const uint64_t slice_count = plan.slice_count();
    for (uint64_t index = 0; index < slice_count; ++index) {
      const Slice slice = plan.slice(index);
      const Size3 units = runs_by_group(traits_) ? slice.blocks : slice.threads;
      SliceLoop loop(*this, launch,
                     {geometry_of(plan, slice), triple_of(units)});
      unit_ns = loop.run(unit_ns, timer);
    }
    if (unit_ns > 0) {
      thread_ns_.store(unit_ns / unit_threads, std::memory_order_relaxed);
    }
  }

 private:
  class SliceLoop final : public ParallelLoop {
   public:
    SliceLoop(const CpuFunction& function, const Launch& launch,
              const __rt::Work& work)
        : ParallelLoop(work.units.x * work.units.y * work.units.z,
                       function.threads_),
          function_(function),
          launch_(launch),
          work_(work) {}

   private:
    void run_chunk(uint64_t begin, uint64_t end) override {
      __rt::Work work = work_;
      work.begin = begin;
      work.end = end;
      function_.run(launch_, work);
    }

    const CpuFunction& function_;
    const Launch& launch_;
    __rt::Work work_;
  };

  void run(const Launch& launch, __rt::Work& work) const {
    SmallBuffer<void*, 64> arguments(launch.bindings.size());
    for (size_t index = 0; index < launch.bindings.size(); ++index) {
      arguments[index] = launch.bindings[index].address;
    }
    for (const size_t index : host_sized_parameters_) {
      arguments[index] = threadgroup_memory(launch.host_sized_memory_bytes) +
                         launch.bindings[index].offset_bytes;
    }
    work.arguments = arguments.data();
    if (uses_fibers_) {
      work.team = &FiberTeam::ready_for(work, stack_bytes_);
    } else if (waits(traits_)) {
      thread_local Stacks stacks;
      stacks.reserve(stack_bytes_, 1);
      work.stack = stacks.top(0);
    }
    const StandardArithmetic arithmetic;
    run_(work);
  }

  FunctionInfo info_;
  SharedLibrary library_;
  Run* run_;
  msl::EntryTraits traits_;
  bool uses_fibers_ = false;
  uint64_t stack_bytes_;
  uint32_t threads_;
  std::vector<size_t> host_sized_parameters_;
  mutable std::atomic<double> thread_ns_ = guessed_thread_ns;
};

}  // namespace

SharedLibrary open_library(std::string_view bytes) {
  // The loader takes a path that it has seen before for the same library.
  static std::atomic<uint64_t> counter = 0;
  const TemporaryDirectory folder;
  const std::string path = folder.file(formatted("kernel{}.so", counter++));
  write_file_atomically(path, bytes);
  return SharedLibrary(path);
}

std::unique_ptr<Function> load_function(const Binary& binary,
                                        const msl::Entry& entry,
                                        uint32_t threads) {
  return std::make_unique<CpuFunction>(parts_of(binary), entry, threads);
}

}  // namespace metalloid::backend::cpu
