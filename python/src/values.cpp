#include "values.h"

#include <cstdlib>

namespace metalloid::python {
namespace {

constexpr int max_nesting = 8;

bool is_list_or_tuple(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

Number integer_from(nb::handle integer, const Subject& subject) {
  int overflow = 0;
  const int64_t small = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) {
    return small;
  }
  const uint64_t large = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) {
    return large;
  }
  PyErr_Clear();
  // Only a float can hold it. Just below -2^63 it would round into a long.
  const double rounded = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred() != nullptr || rounded == -0x1p63) {
    PyErr_Clear();
    subject.refuse(
        "is an integer that does not fit in 64 bits. Give a smaller one, or a "
        "float.");
  }
  return rounded;
}

/// The Python number that a NumPy scalar holds, or else the object itself.
nb::object unboxed(nb::handle object) {
  const nb::handle numpy =
      PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  if (numpy.is_valid() && nb::hasattr(numpy, "generic") &&
      nb::isinstance(object, numpy.attr("generic"))) {
    return object.attr("item")();
  }
  return nb::borrow(object);
}

std::optional<Number> plain_number_from(nb::handle object,
                                        const Subject& subject) {
  if (PyFloat_Check(object.ptr())) {
    return PyFloat_AsDouble(object.ptr());
  }
  if (PyBool_Check(object.ptr())) {
    return object.ptr() == Py_True;
  }
  if (PyLong_Check(object.ptr())) {
    return integer_from(object, subject);
  }
  return std::nullopt;
}

void append_numbers(nb::handle object, const Subject& subject, int depth,
                    Numbers& numbers) {
  if (const auto number = number_from(object, subject)) {
    numbers.push_back(*number);
  } else if (is_list_or_tuple(object) && depth < max_nesting) {
    for (const nb::handle item : object) {
      append_numbers(item, subject, depth + 1, numbers);
    }
  } else if (const nb::object plain = unboxed(object);
             PyComplex_Check(plain.ptr())) {
    numbers.emplace_back(PyComplex_RealAsDouble(plain.ptr()));
    numbers.emplace_back(PyComplex_ImagAsDouble(plain.ptr()));
  } else {
    subject.refuse((depth == 0 ? "is a " : "holds a ") + type_name_of(object) +
                   ", which a kernel cannot take. Give an array, a number, a "
                   "list of numbers or bytes.");
  }
}

bool is_sequence(nb::handle object) {
  if (PyLong_Check(object.ptr()) || PyUnicode_Check(object.ptr()) ||
      PyBytes_Check(object.ptr()) || PySequence_Check(object.ptr()) == 0) {
    return false;
  }
  // An array of rank 0 claims to be a sequence, but has no length.
  const bool has_length = PySequence_Size(object.ptr()) >= 0;
  PyErr_Clear();
  return has_length;
}

}  // namespace

std::string Subject::message(const std::string& rest) const {
  const std::string owner =
      kernel.empty() ? "" : " of '" + std::string(kernel) + "'";
  return "[" + std::string(operation) + "] Argument '" + std::string(name) +
         "'" + owner + " " + rest;
}

void Subject::refuse(const std::string& rest) const {
  throw ArgumentError(message(rest));
}

std::string type_name_of(nb::handle object) {
  return nb::inst_name(object).c_str();
}

std::string describe(nb::handle object) {
  return nb::str(nb::module_::import_("reprlib").attr("repr")(object)).c_str();
}

std::optional<Number> number_from(nb::handle object, const Subject& subject) {
  const auto number = plain_number_from(object, subject);
  return number || is_list_or_tuple(object)
             ? number
             : plain_number_from(unboxed(object), subject);
}

Numbers numbers_from(nb::handle object, const Subject& subject) {
  Numbers numbers;
  append_numbers(object, subject, 0, numbers);
  return numbers;
}

uint64_t count_from(nb::handle object, const Subject& subject) {
  const nb::object integer = nb::steal(PyNumber_Index(object.ptr()));
  const uint64_t count =
      integer.is_valid() ? PyLong_AsUnsignedLongLong(integer.ptr()) : 0;
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    subject.refuse(
        "has " + describe(object) +
        " where a count belongs. Give an integer from 0 to 2^64 - 1.");
  }
  return count;
}

Size3 size_from(nb::handle object, const Subject& subject) {
  if (!is_sequence(object)) {
    return {count_from(object, subject)};
  }
  const size_t axes = nb::len(object);
  if (axes == 0 || axes > 3) {
    throw ArgumentError(subject.message("has " + std::to_string(axes) +
                                        " axes. Give 1, 2 or 3."),
                        axes, 3);
  }
  Size3 size;
  for (size_t axis = 0; axis < axes; ++axis) {
    size[axis] = count_from(nb::object(object[axis]), subject);
  }
  return size;
}

Shape shape_from(nb::handle object, const Subject& subject) {
  if (!is_sequence(object)) {
    return {count_from(object, subject)};
  }
  Shape shape;
  for (const nb::handle length : object) {
    shape.push_back(count_from(length, subject));
  }
  return shape;
}

nb::tuple as_tuple(const Size3& size) {
  return nb::make_tuple(size.x, size.y, size.z);
}

Device device_from(nb::handle device) {
  if (nb::isinstance<Device>(device)) {
    return nb::cast<Device>(device);
  }
  const char* chosen = std::getenv("METALLOID_DEVICE");
  // str() also names a torch.device.
  const std::string name = !device.is_none() ? nb::str(device).c_str()
                           : chosen != nullptr && *chosen != '\0' ? chosen
                                                                  : "cpu";
  // Starting a GPU takes long enough to let other threads run.
  return name == "cpu" ? Device::open(name)
                       : without_gil([&] { return Device::open(name); });
}

}  // namespace metalloid::python
