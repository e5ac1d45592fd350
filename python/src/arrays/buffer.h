#pragma once

#include "metalloid/array.h"

namespace metalloid::python {

/// metalloid._core.Buffer: memory on a device, for a framework that has none of
/// its own there. All work on it goes on the device's default stream.
struct PyBuffer {
  Array array;

  /// The allocation that it is a part of.
  Array whole = array;
};

}  // namespace metalloid::python
