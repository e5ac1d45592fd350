#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <utility>

#include "metalloid/interrupt.h"

namespace nb = nanobind;

namespace metalloid::python {

/// Each adds one file's part of metalloid._core.
void bind_errors(nb::module_& module);
void bind_device(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_library(nb::module_& module);
void bind_array_functions(nb::module_& module);
void bind_buffer(nb::module_& module);
void bind_buffer_exporter(nb::module_& module);
void bind_check(nb::module_& module);
void bind_export(nb::module_& module);
void bind_launch_counts(nb::module_& module);
void bind_measuring(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_recording(nb::module_& module);
void bind_repeated_calls(nb::module_& module);
void bind_sequence(nb::module_& module);

/// A class that is bound already, to add methods to.
template <class T>
nb::class_<T> bound_class() {
  return nb::borrow<nb::class_<T>>(nb::type<T>());
}

/// Raises what a signal handler raises. For a thread that has released the GIL.
void check_signals();

/// Runs `work`, which may not touch Python's objects, while other threads run.
/// Ctrl-C stops a compile or a CPU launch within it.
template <class Work>
decltype(auto) without_gil(Work&& work) {
  const nb::gil_scoped_release release;
  const InterruptScope interrupt(check_signals);
  return std::forward<Work>(work)();
}

/// Issues a metalloid.KernelWarning.
void warn(const std::string& message);

}  // namespace metalloid::python
