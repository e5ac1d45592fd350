#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "compiler/module.h"
#include "metalloid/device.h"

/// A back end executes: it never clamps, rounds or falls back. What it is given
/// has been validated, so it throws only what a caller could not foresee. Any
/// thread may call any method.
namespace metalloid::backend {

using msl::Variant;

/// A source as the user gave it, for quoting in messages.
struct SourceText {
  std::string file_name;
  std::string text;
};

/// One kernel of a source, with all that decides its meaning.
struct KernelSource {
  std::shared_ptr<const msl::Module> module;
  msl::Entry entry;

  /// Its neutral module, from which each variant is compiled.
  std::shared_ptr<const std::string> bitcode;
  Constants constants;
  Math math = Math::safe;
  std::shared_ptr<const SourceText> text;
  bool may_be_cached = true;
  bool is_unchecked = false;

  /// Has the compiler do a job for this kernel.
  std::string generate(const msl::Job& job) const {
    return module->generate(entry, *bitcode, constants, job);
  }
};

/// Compiled code. It names no file, so it can be stored and loaded elsewhere.
using Binary = std::string;

/// Needs no device.
class Compiler {
 public:
  virtual ~Compiler() = default;

  /// Differs whenever equal input may give another binary. Compiles nothing.
  virtual std::string identity() const = 0;

  /// What most launches of this kernel will need.
  virtual Variant likeliest_variant(const msl::Entry& entry) const = 0;

  virtual Binary compile(const KernelSource& source,
                         const Variant& variant) const = 0;
};

/// What one parameter of the entry is given. A built-in's is all zeros.
struct Binding {
  /// On the device, unless it is a host value.
  void* address;
  uint64_t size_bytes;

  /// For host-sized threadgroup memory, its start within the group's share.
  uint64_t offset_bytes;

  /// A host value lasts until the launch call returns. It is aligned for its
  /// type, and up to 4 KB it is followed by zeros to its bucket_bytes().
  bool is_host_value;

  /// What the kernel may touch: `bounds_bytes`, from `lead_bytes` before the
  /// address.
  uint64_t lead_bytes;
  uint64_t bounds_bytes;
};

inline constexpr uint64_t max_bucket_bytes = 4096;

constexpr uint64_t bucket_bytes(uint64_t size_bytes) {
  return std::bit_ceil(std::max<uint64_t>(size_bytes, 64));
}

struct Launch {
  /// Never empty.
  const Plan& plan;

  /// One for each parameter of the entry.
  std::span<const Binding> bindings;
  uint64_t host_sized_memory_bytes = 0;

  /// No writable buffer overlaps another buffer.
  bool is_distinct = false;
};

/// Device memory, freed with its last owner.
using Memory = std::shared_ptr<void>;

/// Memory that something else allocated.
struct Adopted {
  Memory memory;
  uint64_t size_bytes = 0;
};

/// Work runs in the order in which it was queued.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void wait() = 0;

  /// The two ranges do not overlap.
  virtual void copy(void* to, const void* from, uint64_t size_bytes) = 0;
  virtual void fill(void* to, uint8_t byte, uint64_t size_bytes) = 0;

  /// The host's side of these two is finished with when they return.
  virtual void read(void* host, const void* from, uint64_t size_bytes) = 0;
  virtual void write(void* to, const void* host, uint64_t size_bytes) = 0;

  /// Memory that is allocated and freed in this queue's order.
  virtual Memory scratch(uint64_t size_bytes) = 0;
  virtual void* native_handle() const = 0;

  /// Waits for what `work` queues here, and gives the time that it alone took.
  virtual double seconds_of(const std::function<void()>& work) {
    using Clock = std::chrono::steady_clock;
    wait();
    const Clock::time_point start = Clock::now();
    work();
    wait();
    return std::chrono::duration<double>(Clock::now() - start).count();
  }
};

struct FunctionInfo {
  /// A larger block needs a variant with a launch bound.
  uint64_t max_block_size = 1024;
  uint64_t preferred_block_size = 256;
  uint64_t static_memory_bytes = 0;

  /// How it runs and why, where a back end has several ways.
  std::string method;
};

/// One loaded variant of a kernel.
class Function {
 public:
  virtual ~Function() = default;

  virtual const FunctionInfo& info() const = 0;

  /// Changes `variant`, which is this function's, if the launch needs another
  /// or is worth a faster one. It says whether it did, which it cannot forever.
  virtual bool revise(const Launch& /*launch*/, Variant& /*variant*/) const {
    return false;
  }

  /// Queues every slice of the plan, on a queue of the same back end.
  virtual void launch(const Launch& launch, Queue& queue) const = 0;
};

/// One launch of a recorded sequence.
struct Step {
  const Function& function;
  Launch launch;

  /// Its host values may differ from those of the last replay that returned.
  bool has_changed = false;
};

/// What a back end keeps between replays. Each is given the same functions,
/// plans and arrays, and one thread calls at a time.
class Recording {
 public:
  virtual ~Recording() = default;

  /// Queues the steps, each after the last has finished. There is at least one.
  virtual void replay(std::span<const Step> steps, Queue& queue) {
    for (const Step& step : steps) {
      step.function.launch(step.launch, queue);
    }
  }
};

/// One piece of hardware. It outlives all that it makes.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual const Limits& limits() const = 0;
  virtual const Compiler& compiler() const = 0;

  /// Called for every launch, so it allocates nothing.
  virtual Variant variant_for(const msl::Entry& entry,
                              const Launch& launch) const = 0;

  /// A binary that the system rejects is a DeviceError.
  virtual std::unique_ptr<Function> load(const Binary& binary,
                                         const msl::Entry& entry,
                                         const Variant& variant) = 0;

  /// Null, unless the system takes source and no binaries, as Metal does.
  virtual std::unique_ptr<Function> load_source(const KernelSource& /*source*/,
                                                const Variant& /*variant*/) {
    return nullptr;
  }

  /// The address of another owner's buffer object. Null if there are none here.
  virtual Adopted adopt(void* /*native_buffer*/) { return {}; }

  /// Aligned to 256 bytes. The size is not 0.
  virtual Memory allocate(uint64_t size_bytes) = 0;

  virtual std::unique_ptr<Recording> new_recording() {
    return std::make_unique<Recording>();
  }

  virtual std::shared_ptr<Queue> new_queue() = 0;

  /// A null handle stands for the device's one default queue.
  virtual std::shared_ptr<Queue> wrap_queue(void* native_handle) = 0;
};

}  // namespace metalloid::backend
