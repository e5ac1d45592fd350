// What decides how a call of a metal_kernel is compiled and launched, as a key.
#include <cfloat>
#include <cmath>
#include <cstdlib>

#include "recording.h"

namespace metalloid::python {
namespace {

/// Each method gives false for a value that no key can stand for.
class KeyWriter {
 public:
  /// Its type and layout count, but not its contents.
  bool add_input(nb::handle value) {
    if (PyBool_Check(value.ptr())) {
      return add(Tag::boolean);
    }
    if (PyFloat_CheckExact(value.ptr())) {
      return !(std::abs(PyFloat_AS_DOUBLE(value.ptr())) > FLT_MAX) &&
             add(Tag::real);
    }
    if (PyLong_CheckExact(value.ptr())) {
      int32_t small = 0;
      return nb::try_cast(value, small) && add(Tag::integer);
    }
    const std::optional<ImportedArray> array =
        import_array(value, {"metal_kernel", "inputs"});
    if (!array || array->is_record) {
      return false;
    }
    const ForeignMemory& memory = array->memory;
    add(Tag::array, array->framework, array->place(), memory.dtype,
        memory.shape.size(), memory.strides.size());
    add_all(memory.shape);
    add_all(memory.strides);
    return reinterpret_cast<uintptr_t>(memory.data) %
               size_bytes(memory.dtype) ==
           0;
  }

  /// Unlike Python's equality, it tells 1 from 1.0 and True.
  bool add_setting(nb::handle value, int depth = 0) {
    constexpr int deepest = 3;
    if (value.is_none() || PyBool_Check(value.ptr())) {
      return add(Tag::boolean, value.ptr());
    }
    if (PyFloat_CheckExact(value.ptr())) {
      return add(Tag::real, PyFloat_AS_DOUBLE(value.ptr()));
    }
    if (PyLong_CheckExact(value.ptr())) {
      int64_t number = 0;
      return nb::try_cast(value, number) && add(Tag::integer, number);
    }
    if (!PyList_Check(value.ptr()) && !PyTuple_Check(value.ptr())) {
      return add_name(value);
    }
    add(Tag::list, PySequence_Fast_GET_SIZE(value.ptr()));
    for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(value.ptr());
         ++index) {
      if (depth == deepest ||
          !add_setting(PySequence_Fast_GET_ITEM(value.ptr(), index),
                       depth + 1)) {
        return false;
      }
    }
    return true;
  }

  nb::object finish() {
    const char* device = std::getenv("METALLOID_DEVICE");
    bytes_ += device != nullptr ? device : "";
    names_.append(nb::bytes(bytes_.data(), bytes_.size()));
    return nb::tuple(names_);
  }

 private:
  enum class Tag : uint8_t { boolean, integer, real, array, list, name };

  /// Strings and dtypes never change, so they stand for themselves.
  bool add_name(nb::handle value) {
    const std::string_view type = Py_TYPE(value.ptr())->tp_name;
    if (!PyUnicode_CheckExact(value.ptr()) && !PyType_Check(value.ptr()) &&
        type != "torch.dtype" && !type.ends_with("DType")) {
      return false;
    }
    names_.append(value);
    return add(Tag::name, Py_TYPE(value.ptr()));
  }

  template <class... Fields>
  bool add(Fields... fields) {
    (bytes_.append(reinterpret_cast<const char*>(&fields), sizeof(Fields)),
     ...);
    return true;
  }

  template <class Values>
  void add_all(const Values& values) {
    for (const auto value : values) {
      add(value);
    }
  }

  std::string bytes_;
  nb::list names_;
};

nb::object call_key(nb::handle inputs, nb::handle settings) {
  if (checks_every_launch() ||
      (!PyList_Check(inputs.ptr()) && !PyTuple_Check(inputs.ptr()))) {
    return nb::none();
  }
  Recorders recorders;
  for (const nb::handle value : inputs) {
    recorders.see(value);
  }
  KeyWriter key;
  if (recorders.chosen().is_valid() || !key.add_setting(settings)) {
    return nb::none();
  }
  try {
    for (const nb::handle value : inputs) {
      if (!key.add_input(value)) {
        return nb::none();
      }
    }
  } catch (const ArgumentError&) {
    // The caller converts such an input, or refuses it by its own name.
    return nb::none();
  }
  return key.finish();
}

}  // namespace

void bind_call_key(nb::module_& module) {
  module.def("call_key", call_key, nb::arg("inputs").none(),
             nb::arg("settings"));
}

}  // namespace metalloid::python
