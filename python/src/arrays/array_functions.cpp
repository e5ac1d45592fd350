// What the package's Python code needs to know of arrays.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays/array_import.h"
#include "arrays/dlpack.h"
#include "metalloid/metal.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

nb::tuple layout_of(nb::handle object, std::string_view operation,
                    std::string_view name) {
  static const Device& cpu = *new Device(Device::open("cpu"));
  ImportedArray imported = require_array(object, {operation, name});
  if (imported.is_record) {
    imported.subject.refuse(
        "is an array of records, which have no type in the kernel. View it as "
        "a type such as uint8.");
  }
  // Only the layout is used, so the device does not matter.
  const Array array = cpu.wrap(std::move(imported.memory));
  return nb::make_tuple(metalloid::name_of(array.dtype()),
                        as_tuple(array.shape()), as_tuple(array.strides()),
                        array.is_contiguous(), imported.place());
}

nb::dlpack::dtype dlpack_type_of(DType dtype) {
  const std::string_view name = metalloid::name_of(dtype);
  const uint8_t code = dtype == DType::boolean     ? dlpack::boolean
                       : dtype == DType::bfloat16  ? dlpack::bfloat
                       : dtype == DType::complex64 ? dlpack::complex
                       : name.starts_with("float") ? dlpack::floating
                       : name.starts_with("uint")  ? dlpack::unsigned_integer
                                                   : dlpack::signed_integer;
  return {code, static_cast<uint8_t>(size_bytes(dtype) * 8), 1};
}

/// For frameworks that cannot give writable memory: an object with DLPack.
nb::ndarray<nb::array_api> new_on_gpu(nb::handle lengths, nb::handle type,
                                      int gpu, const nb::bytes& element) {
  const Shape shape = shape_from(lengths, {"allocate", "shape"});
  const DType dtype = dtype_from(type, {"allocate", "dtype"});
  const std::string pattern(element.c_str(), element.size());
  auto array = std::make_unique<Array>(without_gil([&] {
    Array made = Device::open(device_name_of(gpu)).empty(shape, dtype);
    if (!pattern.empty()) {
      std::vector<std::byte> bytes(made.size_bytes());
      for (size_t index = 0; index < bytes.size(); ++index) {
        bytes[index] = static_cast<std::byte>(pattern[index % pattern.size()]);
      }
      made.write(bytes);
    }
    return made;
  }));
  const bool is_metal = gpu == ImportedArray::metal;
  void* data = is_metal ? metal_buffer_of(*array) : array->data();
  const nb::capsule owner(array.release(), [](void* held) noexcept {
    delete static_cast<Array*>(held);
  });
  const std::vector<size_t> sizes(shape.begin(), shape.end());
  return {data,
          sizes.size(),
          sizes.data(),
          owner,
          nullptr,
          dlpack_type_of(dtype),
          is_metal ? dlpack::metal : dlpack::cuda,
          is_metal ? 0 : gpu};
}

}  // namespace

void bind_array_functions(nb::module_& module) {
  module.def("layout_of", layout_of, "array"_a.none(), "operation"_a, "name"_a);
  module.def("address_of", [](nb::handle array) {
    return reinterpret_cast<uintptr_t>(
        require_array(array, {"launch", "array"}).memory.data);
  });
  module.def("new_on_gpu", new_on_gpu);
  module.def(
      "set_mps_gpu", [](std::optional<int> gpu) { mps_gpu = gpu; },
      "gpu"_a.none());
  module.def(
      "dtype_name",
      [](nb::handle dtype, std::string_view operation, std::string_view name) {
        return metalloid::name_of(dtype_from(dtype, {operation, name}));
      },
      "dtype"_a.none(), "operation"_a, "name"_a);
  module.def(
      "size_of",
      [](nb::handle size, std::string_view operation, std::string_view name) {
        return as_tuple(size_from(size, {operation, name}));
      },
      "size"_a.none(), "operation"_a, "name"_a);
  module.def(
      "shape_of",
      [](nb::handle shape, std::string_view operation, std::string_view name) {
        return as_tuple(shape_from(shape, {operation, name}));
      },
      "shape"_a.none(), "operation"_a, "name"_a);
}

}  // namespace metalloid::python
