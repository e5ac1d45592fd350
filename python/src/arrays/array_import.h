#pragma once

#include <optional>
#include <span>

#include "values.h"

namespace metalloid::python {

namespace dlpack {
struct Exchange;
}

enum class Framework : uint8_t { numpy, torch, cupy, mlx, jax, other };

/// "numpy", as metalloid._frameworks names it.
const char* name_of(Framework framework);

/// A Python array's memory, with no copy. Make and drop it with the GIL held.
struct ImportedArray {
  static constexpr int host = -1;
  static constexpr int metal = 1 << 20;

  Subject subject;
  Framework framework = Framework::other;
  nb::object object;

  /// It has no owner, except on Metal: `keeper` holds the memory.
  ForeignMemory memory;
  nb::object keeper;

  /// What it is a view of, where reading it showed that.
  std::span<std::byte> known_storage;

  /// What a kernel may touch, if bound_by_storage() has widened that.
  std::span<std::byte> bounds;

  /// The number of the CUDA device that it is on, `metal` or `host`.
  int gpu = host;

  /// A tensor on our "mps" device, whose memory is where `gpu` says.
  bool is_on_our_mps = false;

  /// Just made for this call, so it is no view, and nothing has read it.
  bool is_new = false;

  /// Structs, seen as uint8 with one more axis.
  bool is_record = false;

  /// The stream that its framework is working on. With none, CUDA's default
  /// stream sees its contents, and work on it has to be waited for. CuPy's is
  /// left for the Placement to fill in, which asks once for all its arrays.
  std::optional<void*> stream;

  /// `gpu`, as its framework sees it.
  int place() const { return is_on_our_mps ? metal : gpu; }
};

/// Where PyTorch's "mps" tensors are while ours stands in for that device.
inline std::optional<int> mps_gpu;

/// The bytes that an array's elements lie within.
std::span<std::byte> reach_of(const ForeignMemory& memory);

/// All the memory that it is a view of, as far as its framework tells.
std::span<std::byte> storage_of(const ImportedArray& array);

/// Lets a kernel touch all of that memory, as Metal does.
void bound_by_storage(ImportedArray& array);

/// What an object's type tells. Anything but an array is of `other`.
struct ArrayKind {
  Framework framework;

  /// A tensor subclass that takes over PyTorch's operators, as fake ones do.
  bool has_own_dispatch;

  /// Null unless its arrays can be viewed with no call through Python.
  const dlpack::Exchange* exchange;
};

ArrayKind kind_of(nb::handle object);

/// The array of a metalloid.strided. Null for anything else.
nb::object array_of_strided(nb::handle object);

/// All that a launch needs of a contiguous array on a CUDA device.
struct DenseArray {
  void* data;
  uint64_t size;
  DType dtype;
  int gpu;

  bool operator==(const DenseArray& other) const = default;
};

/// Nothing unless the object is such an array of CuPy's.
std::optional<DenseArray> import_dense_cupy(nb::handle object,
                                            const Subject& subject);

void* cupy_stream(int gpu);

/// "cuda:1" or "metal", for a `gpu` that is not the host.
std::string device_name_of(int gpu);

/// Nothing if the object has neither DLPack nor the buffer protocol, or is a
/// NumPy number. An array that cannot be used as it is is an ArgumentError.
std::optional<ImportedArray> import_array(nb::handle object,
                                          const Subject& subject);

/// The same, where anything but an array is an ArgumentError.
ImportedArray require_array(nb::handle object, const Subject& subject);

/// A dtype of any framework, or its name.
DType dtype_from(nb::handle dtype, const Subject& subject);

}  // namespace metalloid::python
