#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metalloid/array.h"
#include "metalloid/library.h"
#include "metalloid/limits.h"
#include "metalloid/source.h"
#include "metalloid/stream.h"

namespace metalloid {

namespace detail {
struct DeviceState;
}

/// Lowers a device's limits. Nothing here can raise one.
struct DeviceOptions {
  std::optional<Limits> limits;
  std::optional<uint64_t> max_group_size;
  std::optional<uint64_t> max_threads_per_axis;

  /// What profile_limits() takes. With none, METALLOID_PROFILE if that is set.
  std::optional<std::string> profile;
};

struct DeviceInfo {
  /// What Device::open takes: "cpu", "cuda:0".
  std::string name;

  /// The hardware's own name.
  std::string description;
  Target target = Target::cpu;
  int index = 0;
  uint64_t memory_bytes = 0;

  /// CPU threads in use, or a GPU's multiprocessors.
  uint32_t compute_units = 1;
};

/// Memory that something else allocated.
struct ForeignMemory {
  /// The first element's address on the device.
  void* data = nullptr;
  Shape shape;

  /// Empty for row-major.
  Strides strides;
  DType dtype = DType::uint8;
  bool is_writable = true;

  /// Held for as long as any view of the memory lives. May be null.
  std::shared_ptr<void> owner;
};

/// A CPU or GPU. Copies are cheap, and any thread may use one. Handles to the
/// same hardware share their arrays and default stream, whatever their limits.
class Device {
 public:
  /// "cpu", "cuda", "cuda:1" or "metal". It never falls back to another.
  static Device open(std::string_view name, const DeviceOptions& options = {});

  /// METALLOID_DEVICE if that is set, else the first GPU, else the CPU.
  static Device best(const DeviceOptions& options = {});

  /// The devices that can be opened here, best first.
  static std::vector<DeviceInfo> available();

  const DeviceInfo& info() const;
  const std::string& name() const { return info().name; }
  const Limits& limits() const;

  Library compile(std::string_view text, CompileOptions options = {}) const;
  Library compile(const Source& source) const;
  Library load(const std::string& path, CompileOptions options = {}) const;

  Array empty(Shape shape, DType dtype) const;
  Array zeros(Shape shape, DType dtype) const;

  /// A view of foreign memory, with no copy.
  Array wrap(ForeignMemory memory) const;

  /// All the bytes of an MTLBuffer, with no copy. The array retains it.
  Array wrap_metal_buffer(void* buffer) const;

  /// A copy of host values on one axis.
  template <class T>
  Array array(const std::vector<T>& values) const {
    Array result = empty({values.size()}, dtype_of<T>());
    result.write(std::as_bytes(std::span(values)));
    return result;
  }

  Stream default_stream() const;
  Stream new_stream() const;

  /// A stream that something else owns, such as a framework's CUstream.
  Stream wrap_stream(void* native_handle) const;

  /// Waits for the default stream.
  void wait() const;

  /// Whether both are the same hardware.
  bool operator==(const Device& other) const;

 private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<detail::DeviceState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<detail::DeviceState> state_;
};

/// Adds a folder to those searched for NVIDIA's libraries, such as cuBLAS. Call
/// it before their first use.
void add_cuda_library_folder(std::string path);

}  // namespace metalloid
