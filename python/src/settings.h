#pragma once

#include "arrays/array_import.h"

namespace metalloid::python {

/// A keyword of an operation. `kind` says what a wrong value should have been.
template <class T>
T setting_from(nb::handle value, const Subject& subject, const char* kind) {
  T result{};
  if (!nb::try_cast(value, result)) {
    subject.refuse("is " + describe(value) + ". Give " + kind + ".");
  }
  return result;
}

}  // namespace metalloid::python
