#include "arrays/array_import.h"

#include <array>
#include <vector>

#include "arrays/array_formats.h"
#include "arrays/buffer.h"

namespace metalloid::python {
namespace {

enum class Format : uint8_t {
  none,
  own,
  numpy,
  cupy,
  torch,
  buffer,
  dlpack,
  masked
};

/// How the arrays of one type are read.
struct ArrayType {
  nb::handle type;
  Format format = Format::none;
  Framework framework = Framework::other;
  const dlpack::Exchange* exchange = nullptr;
  bool has_own_dispatch = false;
};

/// A framework that has not been imported has no instances.
bool is_instance(nb::handle object, const char* module_name, const char* name) {
  const nb::handle module =
      PyDict_GetItemString(PyImport_GetModuleDict(), module_name);
  return module.is_valid() && nb::hasattr(module, name) &&
         nb::isinstance(object, module.attr(name));
}

const dlpack::Exchange* exchange_of(nb::handle type) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule =
      nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) {
    return nullptr;
  }
  const auto* exchange =
      static_cast<dlpack::Exchange*>(PyCapsule_GetPointer(capsule.ptr(), name));
  return exchange->major == 1 && exchange->view != nullptr ? exchange : nullptr;
}

bool is_on_metal(nb::handle object) {
  if (!nb::hasattr(object, "__dlpack_device__")) {
    return false;
  }
  const nb::object place = object.attr("__dlpack_device__")();
  return nb::cast<int32_t>(nb::int_(nb::object(place[0]))) == dlpack::metal;
}

ArrayType classify(nb::handle object) {
  const nb::handle type = object.type();
  if (nb::isinstance<PyBuffer>(object)) {
    return {type, Format::own};
  }
  if (is_instance(object, "numpy.ma", "MaskedArray") ||
      is_instance(object, "torch.masked", "MaskedTensor")) {
    return {type, Format::masked};
  }
  if (is_instance(object, "numpy", "ndarray") ||
      is_instance(object, "numpy", "void")) {
    return {type, Format::numpy, Framework::numpy};
  }
  if (is_instance(object, "numpy", "generic")) {
    return {type};
  }
  if (is_instance(object, "torch", "Tensor")) {
    const nb::object plain =
        nb::module_::import_("torch._C").attr("_disabled_torch_dispatch_impl");
    return {type, Format::torch, Framework::torch, exchange_of(type),
            !nb::getattr(type, "__torch_dispatch__").is(plain)};
  }
  if (is_instance(object, "cupy", "ndarray")) {
    return {type, Format::cupy, Framework::cupy};
  }
  if (is_instance(object, "mlx.core", "array")) {
    return {type, is_on_metal(object) ? Format::dlpack : Format::buffer,
            Framework::mlx};
  }
  if (is_instance(object, "jax", "Array")) {
    return {type, Format::dlpack, Framework::jax};
  }
  if (nb::hasattr(type, "__dlpack__")) {
    return {type, Format::dlpack};
  }
  return {type, PyObject_CheckBuffer(object.ptr()) != 0 ? Format::buffer
                                                        : Format::none};
}

ArrayType array_type_of(nb::handle object) {
  constexpr size_t most_kept = 64;
  static auto& known = *new std::vector<ArrayType>;
  for (const ArrayType& entry : known) {
    if (entry.type.is(object.type())) {
      return entry;
    }
  }
  const ArrayType found = classify(object);
  if (known.size() < most_kept) {
    found.type.inc_ref();
    known.push_back(found);
  }
  return found;
}

void read(nb::handle object, const ArrayType& type, ImportedArray& array) {
  switch (type.format) {
    case Format::own:
      return read_own_buffer(object, array);
    case Format::numpy:
      return read_numpy(object, array);
    case Format::cupy:
      return read_cupy(object, array);
    case Format::torch:
      return read_torch(object, type.exchange, array);
    case Format::buffer:
      return read_buffer(object, array);
    case Format::masked:
      array.subject.refuse(
          "is a masked array, but a kernel would see the values under its "
          "mask. Fill them in first, as with x.filled(0), or give its data and "
          "its mask as two arrays.");
    default:
      return read_dlpack(object, array);
  }
}

}  // namespace

const char* name_of(Framework framework) {
  constexpr std::array names = {"numpy", "torch", "cupy",
                                "mlx",   "jax",   "other"};
  return names.at(static_cast<size_t>(framework));
}

std::string device_name_of(int gpu) {
  return gpu == ImportedArray::metal ? "metal" : "cuda:" + std::to_string(gpu);
}

ArrayKind kind_of(nb::handle object) {
  const ArrayType type = array_type_of(object);
  return {type.framework, type.has_own_dispatch, type.exchange};
}

nb::object array_of_strided(nb::handle object) {
  // Not a guarded static: importing may let another thread in.
  static nb::handle type;
  if (!type.is_valid()) {
    type = nb::getattr(nb::module_::import_("metalloid._strided"), "strided")
               .release();
  }
  return PyObject_TypeCheck(object.ptr(),
                            reinterpret_cast<PyTypeObject*>(type.ptr())) != 0
             ? nb::getattr(object, "array")
             : nb::object();
}

std::optional<ImportedArray> import_array(nb::handle object,
                                          const Subject& subject) {
  const ArrayType type = array_type_of(object);
  if (type.format == Format::none) {
    return std::nullopt;
  }
  ImportedArray array = {.subject = subject,
                         .framework = type.framework,
                         .object = nb::borrow(object)};
  try {
    read(object, type, array);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) {
      throw;
    }
    const std::string cause = nb::str(error.value()).c_str();
    subject.refuse("is a " + type_name_of(object) +
                   " that does not give its memory (" +
                   cause.substr(0, cause.find('\n')) +
                   "). Give a dense array that holds its values.");
  }
  // JAX counts on its arrays never changing, whatever DLPack says.
  array.memory.is_writable &= type.framework != Framework::jax;
  return array;
}

std::optional<DenseArray> import_dense_cupy(nb::handle object,
                                            const Subject& subject) {
  return array_type_of(object).format == Format::cupy
             ? read_dense_cupy(object, subject)
             : std::nullopt;
}

ImportedArray require_array(nb::handle object, const Subject& subject) {
  std::optional<ImportedArray> array = import_array(object, subject);
  if (!array) {
    subject.refuse("is a " + type_name_of(object) +
                   ", not an array. Give something with DLPack or the buffer "
                   "protocol.");
  }
  return std::move(*array);
}

DType dtype_from(nb::handle dtype, const Subject& subject) {
  // "torch.float32", "mlx.core.float32", or a class such as numpy.float32.
  std::string name = PyType_Check(dtype.ptr())
                         ? nb::str(nb::object(dtype.attr("__name__"))).c_str()
                         : nb::str(dtype).c_str();
  name.erase(0, name.rfind('.') + 1);
  const auto found = dtype_named(name == "bool_" ? "bool" : name);
  if (!found) {
    subject.refuse("has " + describe(dtype) +
                   ", which is no dtype that a kernel can use. Give one such "
                   "as float32.");
  }
  return *found;
}

}  // namespace metalloid::python
