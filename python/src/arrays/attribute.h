#pragma once

#include "arrays/array_formats.h"

namespace metalloid::python {

/// An attribute that every launch reads. Where an extension type computes it,
/// that type's getter is kept and called directly, which saves the lookup.
class Attribute {
 public:
  explicit Attribute(const char* name) : name_(interned(name)) {}

  nb::object of(nb::handle object) {
    if (Py_TYPE(object.ptr()) != type_) {
      look_up(Py_TYPE(object.ptr()));
    }
    PyObject* value = getter_ != nullptr
                          ? getter_->get(object.ptr(), getter_->closure)
                          : PyObject_GetAttr(object.ptr(), name_.ptr());
    if (value == nullptr) {
      throw nb::python_error();
    }
    return nb::steal(value);
  }

 private:
  void look_up(PyTypeObject* type) {
    const nb::handle owner(reinterpret_cast<PyObject*>(type));
    const nb::object found = nb::getattr(owner, name_, nb::none());
    const bool is_computed =
        type->tp_getattro == PyObject_GenericGetAttr &&
        Py_IS_TYPE(found.ptr(), &PyGetSetDescr_Type) &&
        PyType_IsSubtype(type, PyDescr_TYPE(found.ptr())) != 0;
    getter_ =
        is_computed
            ? reinterpret_cast<PyGetSetDescrObject*>(found.ptr())->d_getset
            : nullptr;
    // Held, so that no other type can take its address.
    Py_INCREF(type);
    Py_XDECREF(std::exchange(type_, type));
  }

  nb::handle name_;
  PyTypeObject* type_ = nullptr;
  PyGetSetDef* getter_ = nullptr;
};

}  // namespace metalloid::python
