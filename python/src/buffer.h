#pragma once

#include "metalloid/array.h"

namespace metalloid::python {

/// metalloid._core.Buffer: memory on a device, for a framework that has none of
/// its own there. All work on it goes on the device's default stream.
struct PyBuffer {
  Array array;
};

}  // namespace metalloid::python
