#pragma once

#include <optional>
#include <vector>

#include "arrays/array_import.h"

namespace metalloid::python {

class PyKernel;

/// The commonest call on CuPy's arrays: contiguous ones and plain numbers, all
/// by position. It costs a third of a LaunchRequest, since it reads less of
/// each array and keeps what it made for the call before. It holds no memory.
class CupyCall {
 public:
  /// False, with nothing launched, for any other call. `keywords` may be null.
  bool launch(PyKernel& owner, nb::handle positional, nb::handle keywords);

 private:
  struct Place {
    int gpu;
    Device device;
    Kernel kernel;
    Stream stream;
  };

  bool read_arguments(const PyKernel& owner, nb::handle positional);
  Place& place_on(PyKernel& owner, int gpu);

  /// One for each parameter. An array's argument is of `wrapped_[index]`.
  std::vector<std::optional<DenseArray>> given_;
  std::vector<std::optional<DenseArray>> wrapped_;
  std::vector<Argument> arguments_;
  std::optional<Place> place_;
};

}  // namespace metalloid::python
