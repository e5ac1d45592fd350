#include "placement.h"

#include <sys/mman.h>

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <map>

#include "arrays/new_tensor.h"
#include "recording.h"

namespace metalloid::python {
namespace {

// A copy keeps its original's alignment, up to what devices give.
constexpr uint64_t kept_alignment = 256;

std::string place_name(int gpu) {
  return gpu == ImportedArray::host ? "the host" : device_name_of(gpu);
}

std::string place_name(const ImportedArray& array) {
  return array.is_on_our_mps ? "mps" : place_name(array.gpu);
}

int common_gpu(const std::vector<ImportedArray>& arrays) {
  for (const ImportedArray& array : arrays) {
    const ImportedArray& first = arrays.front();
    if (array.place() != first.place()) {
      array.subject.refuse("is on " + place_name(array) + ", but '" +
                           std::string(first.subject.name) + "' is on " +
                           place_name(first) +
                           ". Move all the arrays to one device.");
    }
  }
  return arrays.empty() ? ImportedArray::host : arrays.front().gpu;
}

/// Faulting in small pages takes longer than most operations do.
void ask_for_huge_pages([[maybe_unused]] std::span<std::byte> fresh) {
#ifdef MADV_HUGEPAGE
  constexpr size_t page_bytes = size_t{2} << 20;
  const size_t lead = -reinterpret_cast<uintptr_t>(fresh.data()) % page_bytes;
  if (fresh.size() >= lead + 2 * page_bytes) {
    madvise(fresh.data() + lead,
            (fresh.size() - lead) / page_bytes * page_bytes, MADV_HUGEPAGE);
  }
#endif
}

/// Fills in CuPy's streams, and gives the first that is known.
void* find_streams(std::vector<ImportedArray>& arrays) {
  std::optional<void*> of_cupy;
  for (ImportedArray& array : arrays) {
    if (array.framework == Framework::cupy) {
      of_cupy = of_cupy ? *of_cupy : cupy_stream(array.gpu);
      array.stream = of_cupy;
    }
  }
  for (const ImportedArray& array : arrays) {
    if (array.stream) {
      return *array.stream;
    }
  }
  return nullptr;
}

nb::object framework_of(const ImportedArray* model) {
  return framework_named(model != nullptr ? name_of(model->framework)
                                          : "numpy");
}

/// Whether new_tensor() gives what the framework's `empty` would.
bool can_allocate(const ImportedArray& like, const Shape& shape, DType dtype) {
  // An 8-bit float is imported as a uint8.
  return like.framework == Framework::torch && is_plain_tensor(like.object) &&
         !like.is_on_our_mps && like.memory.dtype == dtype &&
         dtype != DType::uint8 && can_make_tensor(shape);
}

std::span<std::byte> bounds_of(const ImportedArray& array) {
  return array.bounds.empty() ? reach_of(array.memory) : array.bounds;
}

/// `memory` as a view of `size` bytes that start `lead` bytes before it.
Array view_within(const Device& device, ForeignMemory memory, uint64_t lead,
                  uint64_t size) {
  const uint64_t element = size_bytes(memory.dtype);
  const uint64_t before = lead / element;
  Shape shape = std::exchange(memory.shape, {before + (size - lead) / element});
  Strides strides = std::exchange(memory.strides, {});
  memory.data = static_cast<std::byte*>(memory.data) - before * element;
  return device.wrap(std::move(memory))
      .view(std::move(shape), std::move(strides), static_cast<int64_t>(before));
}

}  // namespace

Device device_for(int gpu, const Device& host_device) {
  const DeviceInfo& info = host_device.info();
  if (gpu == ImportedArray::host ||
      (info.target == Target::cuda && info.index == gpu) ||
      (info.target == Target::metal && gpu == ImportedArray::metal)) {
    return host_device;
  }
  static auto& opened = *new std::map<int, Device>;
  auto found = opened.find(gpu);
  if (found == opened.end()) {
    const Device device =
        without_gil([&] { return Device::open(place_name(gpu)); });
    found = opened.emplace(gpu, device).first;
  }
  return found->second;
}

Placement::Placement(std::vector<ImportedArray> arrays,
                     const Device& host_device, HostArrays host_arrays)
    : arrays_(std::move(arrays)),
      gpu_(common_gpu(arrays_)),
      device_(device_for(gpu_, host_device)),
      stream_(device_.wrap_stream(find_streams(arrays_))) {
  const void* handle = stream_.native_handle();
  must_wait_ =
      gpu_ == ImportedArray::host ||
      std::any_of(arrays_.begin(), arrays_.end(),
                  [&](const auto& array) { return array.stream != handle; });
  if (gpu_ != ImportedArray::host || device_.info().target == Target::cpu) {
    return;
  }
  is_mirrored_ = host_arrays == HostArrays::copied;
  if (is_mirrored_) {
    make_mirrors();
  } else if (device_.info().target == Target::cuda && !arrays_.empty()) {
    arrays_.front().subject.refuse(
        "is on the host, where " + device_.name() +
        " cannot work on it in place. Give arrays that live on the GPU, such "
        "as CuPy's or PyTorch's.");
  }
}

void Placement::make_mirror(std::span<std::byte> host) {
  const uint64_t skip =
      reinterpret_cast<uintptr_t>(host.data()) % kept_alignment;
  const Array whole = stream_.scratch({skip + host.size()}, DType::uint8);
  mirrors_.push_back(
      {host, whole.view({host.size()}, {1}, static_cast<int64_t>(skip))});
}

void Placement::make_mirrors() {
  std::vector<std::pair<std::byte*, std::byte*>> ranges;
  for (const ImportedArray& array : arrays_) {
    const std::span<std::byte> reach = bounds_of(array);
    if (!reach.empty()) {
      ranges.emplace_back(reach.data(), reach.data() + reach.size());
    }
  }
  std::sort(ranges.begin(), ranges.end());
  for (size_t index = 0; index < ranges.size();) {
    auto [begin, end] = ranges[index];
    for (; index < ranges.size() && ranges[index].first < end; ++index) {
      end = std::max(end, ranges[index].second);
    }
    make_mirror({begin, end});
  }
  without_gil([&] {
    for (const Mirror& mirror : mirrors_) {
      mirror.copy.write(mirror.host);
    }
  });
}

/// Where those bytes start on the device.
void* Placement::mirrored(std::span<std::byte> host, bool is_written) {
  for (const Mirror& mirror : mirrors_) {
    const std::byte* begin = mirror.host.data();
    if (host.empty() || host.data() < begin ||
        host.data() >= begin + mirror.host.size()) {
      continue;
    }
    const Array part =
        mirror.copy.view({host.size()}, {1}, host.data() - begin);
    if (is_written) {
      written_.push_back({host, part});
    }
    return part.data();
  }
  return nullptr;
}

Array Placement::bind(size_t index, bool is_written) {
  ImportedArray& array = arrays_.at(index);
  ForeignMemory& memory = array.memory;
  const std::span<std::byte> reach = reach_of(memory);
  if (memory.data == nullptr && !reach.empty()) {
    array.subject.refuse(
        "has no memory. Give a dense array that holds its values.");
  }
  if (is_written && array.framework == Framework::torch && !array.is_new) {
    if (!written_tensors_.is_valid()) {
      written_tensors_ = nb::list();
    }
    nb::borrow<nb::list>(written_tensors_).append(array.object);
  }
  const std::span<std::byte> bounds =
      array.bounds.empty() ? reach : array.bounds;
  const uint64_t lead = static_cast<std::byte*>(memory.data) - bounds.data();
  if (is_mirrored_) {
    memory.data = static_cast<std::byte*>(
                      mirrored(bounds, is_written && memory.is_writable)) +
                  lead;
  }
  return bounds.size() == reach.size()
             ? device_.wrap(std::move(memory))
             : view_within(device_, std::move(memory), lead, bounds.size());
}

void Placement::announce_writes() const {
  if (written_tensors_.is_valid()) {
    bump_versions(nb::borrow<nb::list>(written_tensors_));
  }
}

/// NumPy's arrays mix with any framework's, and JAX's are best as inputs.
const ImportedArray* Placement::model() const {
  const auto rank = [](const ImportedArray& array) {
    return array.framework == Framework::other   ? 3
           : array.framework == Framework::numpy ? 2
           : array.framework == Framework::jax   ? 1
                                                 : 0;
  };
  const auto best = std::min_element(
      arrays_.begin(), arrays_.end(),
      [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return best != arrays_.end() ? &*best : nullptr;
}

Result Placement::allocate(const Shape& shape, DType dtype) {
  const ImportedArray* like = model();
  nb::object object =
      like != nullptr && can_allocate(*like, shape, dtype)
          ? new_tensor(like->object, shape)
          : framework_of(like).attr("empty")(
                as_tuple(shape), metalloid::name_of(dtype),
                arrays_.empty() ? gpu_ : arrays_.front().place());
  arrays_.push_back(require_array(object, {"allocate", "result"}));
  if (gpu_ == ImportedArray::host) {
    const std::span<std::byte> bytes = reach_of(arrays_.back().memory);
    ask_for_huge_pages(bytes);
    if (is_mirrored_) {
      make_mirror(bytes);
    }
  }
  // The memory is ours until finish(), so it does not decide the framework.
  if (std::exchange(arrays_.back().framework, Framework::other) ==
      Framework::cupy) {
    arrays_.back().stream = cupy_stream(gpu_);
  }
  return {std::move(object), bind(arrays_.size() - 1, true)};
}

nb::object Placement::finish(const Result& result) const {
  const ImportedArray* given = model();
  return given != nullptr && given->framework == Framework::jax
             ? framework_of(given).attr("finish")(result.object)
             : result.object;
}

void Placement::prepare() {
  if (!must_wait_ || gpu_ == ImportedArray::host) {
    return;
  }
  for (const ImportedArray& array : arrays_) {
    void* handle = array.stream.value_or(nullptr);
    if (handle != stream_.native_handle()) {
      device_.wrap_stream(handle).wait();
    }
  }
}

void Placement::complete() {
  if (must_wait_) {
    stream_.wait();
  }
  for (const Mirror& mirror : written_) {
    mirror.copy.read(mirror.host);
  }
}

}  // namespace metalloid::python
