#include "arrays/new_tensor.h"

#include <array>

#include "arrays/array_formats.h"

namespace metalloid::python {
namespace {

constexpr size_t max_quick_axes = 8;

}  // namespace

bool is_plain_tensor(nb::handle object) {
  // Not a guarded static: importing may let another thread in.
  static nb::handle tensor;
  if (!tensor.is_valid()) {
    tensor = nb::object(nb::module_::import_("torch").attr("Tensor")).release();
  }
  return object.type().is(tensor);
}

bool can_make_tensor(const Shape& shape) {
  return !shape.empty() && shape.size() <= max_quick_axes;
}

nb::object new_tensor(nb::handle like, const Shape& shape) {
  static const nb::handle method = interned("new_empty");
  // PyTorch reads lengths that are arguments of their own fastest.
  std::array<nb::object, max_quick_axes> lengths;
  std::array<PyObject*, max_quick_axes + 1> arguments = {like.ptr()};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    lengths[axis] = nb::int_(shape[axis]);
    arguments[axis + 1] = lengths[axis].ptr();
  }
  PyObject* tensor = PyObject_VectorcallMethod(method.ptr(), arguments.data(),
                                               shape.size() + 1, nullptr);
  if (tensor == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(tensor);
}

}  // namespace metalloid::python
