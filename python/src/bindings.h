#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <utility>

#include "metalloid/interrupt.h"

namespace nb = nanobind;

namespace metalloid::python {

/// One of these at namespace scope adds a file's bindings to metalloid._core,
/// after the classes that the functions below define.
struct Registration {
  explicit Registration(void (*bind)(nb::module_&));
};

void bind_errors(nb::module_& module);
void bind_device(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_library(nb::module_& module);

/// A class that is bound already, to add methods to.
template <class T>
nb::class_<T> bound_class() {
  return nb::borrow<nb::class_<T>>(nb::type<T>());
}

/// Raises what a signal handler raises. For a thread that has released the GIL.
void check_signals();

/// Runs `work`, which may not touch Python's objects, while other threads run.
/// Ctrl-C stops a CPU launch within it.
template <class Work>
decltype(auto) without_gil(Work&& work) {
  const nb::gil_scoped_release release;
  const InterruptScope interrupt(check_signals);
  return std::forward<Work>(work)();
}

/// Issues a metalloid.KernelWarning.
void warn(const std::string& message);

}  // namespace metalloid::python
