#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bindings.h"
#include "metalloid/metalloid.h"

/// Python's plain values as the library's. A wrong one is an ArgumentError.
namespace metalloid::python {

/// What an error is about. Its text is put together only when one is thrown.
struct Subject {
  std::string_view operation;
  std::string_view name;

  /// The kernel that has this parameter, if it is one.
  std::string_view kernel = {};

  /// Throws "[operation] Argument 'name' of 'kernel' <rest>".
  [[noreturn]] void refuse(const std::string& rest) const;
  std::string message(const std::string& rest) const;
};

/// "str", "numpy.ndarray".
std::string type_name_of(nb::handle object);

/// A short repr().
std::string describe(nb::handle object);

/// Nothing if the object is no bool, int or float. NumPy's scalars count.
std::optional<Number> number_from(nb::handle object, const Subject& subject);

/// One number, a complex one as two, or nested lists and tuples of them.
Numbers numbers_from(nb::handle object, const Subject& subject);

uint64_t count_from(nb::handle object, const Subject& subject);

/// One count, or a sequence of up to three.
Size3 size_from(nb::handle object, const Subject& subject);

/// One count, or a sequence of them.
Shape shape_from(nb::handle object, const Subject& subject);

nb::tuple as_tuple(const Size3& size);

template <class Values>
nb::tuple as_tuple(const Values& values) {
  nb::list list;
  for (const auto& value : values) {
    list.append(value);
  }
  return nb::tuple(list);
}

/// A Device or its name. None stands for METALLOID_DEVICE, or else the CPU.
Device device_from(nb::handle device);

}  // namespace metalloid::python
