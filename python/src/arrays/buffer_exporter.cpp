// The buffer protocol for classes in Python, which get it only with 3.12.
#include <nanobind/stl/pair.h>

#include <array>

#include "bindings.h"

namespace metalloid::python {
namespace {

struct BufferExporter {
  size_t open_views = 0;
};

int open_view(PyObject* self, Py_buffer* view, int flags) {
  try {
    const auto [address, size_bytes] =
        nb::cast<std::pair<uintptr_t, Py_ssize_t>>(
            nb::handle(self).attr("_export")((flags & PyBUF_WRITABLE) != 0));
    ++nb::inst_ptr<BufferExporter>(self)->open_views;
    return PyBuffer_FillInfo(view, self, reinterpret_cast<void*>(address),
                             size_bytes, /*readonly=*/0, flags);
  } catch (nb::python_error& error) {
    error.restore();
    view->obj = nullptr;
    return -1;
  }
}

void close_view(PyObject* self, Py_buffer* /*view*/) {
  --nb::inst_ptr<BufferExporter>(self)->open_views;
}

}  // namespace

void bind_buffer_exporter(nb::module_& module) {
  static const std::array<PyType_Slot, 3> slots = {{
      {Py_bf_getbuffer, reinterpret_cast<void*>(open_view)},
      {Py_bf_releasebuffer, reinterpret_cast<void*>(close_view)},
      {0, nullptr},
  }};
  nb::class_<BufferExporter>(
      module, "BufferExporter",
      "Exports the bytes whose address and size a subclass's "
      "_export(asks_to_write) gives.",
      nb::type_slots(slots.data()))
      .def(nb::init<>())
      .def_ro("_open_views", &BufferExporter::open_views);
}

}  // namespace metalloid::python
