#include "arrays/buffer.h"

#include "arrays/array_formats.h"
#include "placement.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

PyBuffer allocate(const Device& device, uint64_t size_bytes, bool is_zeroed) {
  return {without_gil([&] {
    return is_zeroed ? device.zeros({size_bytes}, DType::uint8)
                     : device.empty({size_bytes}, DType::uint8);
  })};
}

PyBuffer wrap(const Device& device, uintptr_t address, uint64_t size_bytes) {
  return {device.wrap(
      {.data = reinterpret_cast<void*>(address), .shape = {size_bytes}})};
}

/// Calls `transfer` with the bytes of a contiguous host array.
template <class Transfer>
void with_host_bytes(nb::handle object, const Subject& subject, bool is_written,
                     const Transfer& transfer) {
  const ImportedArray host = require_array(object, subject);
  const Array layout = Device::open("cpu").wrap(host.memory);
  if (host.gpu != ImportedArray::host || !layout.is_contiguous()) {
    subject.refuse("is not one run of host memory. Give a contiguous copy.");
  }
  if (is_written && !layout.is_writable()) {
    subject.refuse("is read-only. Give writable memory, such as a bytearray.");
  }
  without_gil([&] { transfer(reach_of(host.memory)); });
}

}  // namespace

void bind_buffer(nb::module_& module) {
  nb::class_<PyBuffer>(module, "Buffer", "Memory on a device.")
      .def_static("allocate", allocate, "device"_a, "size_bytes"_a,
                  "is_zeroed"_a = false)
      .def_static("wrap", wrap, "device"_a, "address"_a, "size_bytes"_a)
      .def_prop_ro("address",
                   [](const PyBuffer& self) {
                     return reinterpret_cast<uintptr_t>(self.array.data());
                   })
      .def_prop_ro("size_bytes",
                   [](const PyBuffer& self) { return self.array.size_bytes(); })
      .def("part",
           [](const PyBuffer& self, int64_t offset_bytes, uint64_t size_bytes) {
             return PyBuffer{self.array.reinterpret(DType::uint8)
                                 .view({size_bytes}, {1}, offset_bytes),
                             self.whole};
           })
      .def("as_type",
           [](const PyBuffer& self, nb::handle dtype) {
             return PyBuffer{self.array.reinterpret(
                                 dtype_from(dtype, {"as_type", "dtype"})),
                             self.whole};
           })
      .def("read_into",
           [](const PyBuffer& self, nb::handle host) {
             with_host_bytes(host, {"read", "destination"}, true,
                             [&](auto bytes) { self.array.read(bytes); });
           })
      .def("write",
           [](const PyBuffer& self, nb::handle host) {
             with_host_bytes(host, {"write", "source"}, false,
                             [&](auto bytes) { self.array.write(bytes); });
           })
      .def("copy_from", [](const PyBuffer& self, const PyBuffer& source) {
        without_gil([&] {
          self.array.device().default_stream().copy(source.array, self.array);
        });
      });
  bound_class<Device>().def(
      "_wait", [](const Device& self) { without_gil([&] { self.wait(); }); });
}

void read_own_buffer(nb::handle object, ImportedArray& array) {
  const auto& [own, whole] = nb::cast<const PyBuffer&>(object);
  const Device device = own.device();
  array.keeper = nb::borrow(object);
  array.known_storage = {static_cast<std::byte*>(whole.data()),
                         whole.size_bytes()};
  array.memory = {
      .data = own.data(), .shape = own.shape(), .dtype = own.dtype()};
  if (device.info().target == Target::cuda) {
    array.gpu = device.info().index;
    array.stream = device.default_stream().native_handle();
  } else if (device.info().target == Target::metal) {
    array.gpu = ImportedArray::metal;
  }
}

}  // namespace metalloid::python
