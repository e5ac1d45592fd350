#pragma once

#include <vector>

#include "arrays/array_import.h"

namespace metalloid::python {

/// A new array of the caller's kind, and the same memory for a kernel.
struct Result {
  nb::object object;
  Array array;
};

/// How a GPU gets at host arrays.
enum class HostArrays : uint8_t {
  /// There and back, within the call.
  copied,

  /// In place, for longer than the call. Only Metal can.
  lent,
};

/// Where one call runs, and its arrays as that device sees them. Only run()
/// releases the GIL.
class Placement {
 public:
  /// The call runs where the arrays live, on their framework's current stream.
  /// If that is the host, it runs on `host_device`: through copies if that is a
  /// GPU. Arrays on different devices are an ArgumentError.
  Placement(std::vector<ImportedArray> arrays, const Device& host_device,
            HostArrays host_arrays = HostArrays::copied);

  const Device& device() const { return device_; }
  const Stream& stream() const { return stream_; }

  /// The array that was given at this index. Bind each one once.
  Array bind(size_t index, bool is_written);

  /// Tells PyTorch of the tensors that were bound as written. Call it before
  /// work that writes them, which may fail half-way.
  void announce_writes() const;

  /// An uninitialised array, of the framework and device of those given.
  Result allocate(const Shape& shape, DType dtype);

  /// What to hand to the caller, after run(). It is the object itself, except
  /// for JAX, whose arrays cannot be written.
  nb::object finish(const Result& result) const;

  /// Runs `work` without the GIL. It should queue on stream(). Host arrays that
  /// were bound as written hold their results afterwards.
  template <class Work>
  void run(Work&& work) {
    without_gil([&] {
      prepare();
      std::forward<Work>(work)();
      complete();
    });
  }

 private:
  /// Host memory that a GPU has a copy of. Arrays that overlap share one.
  struct Mirror {
    std::span<std::byte> host;
    Array copy;
  };

  void* mirrored(std::span<std::byte> host, bool is_written);
  void make_mirror(std::span<std::byte> host);
  void make_mirrors();
  void prepare();
  void complete();
  const ImportedArray* model() const;

  std::vector<ImportedArray> arrays_;
  int gpu_;
  Device device_;
  Stream stream_;

  /// Set where an array is not known to be ordered on stream_.
  bool must_wait_ = false;
  bool is_mirrored_ = false;
  std::vector<Mirror> mirrors_;
  std::vector<Mirror> written_;

  /// Null until there is one.
  nb::object written_tensors_;
};

/// Where arrays on this `gpu` run.
Device device_for(int gpu, const Device& host_device);

}  // namespace metalloid::python
