// Arrays whose strides count bytes: the buffer protocol, NumPy and CuPy.
#include <vector>

#include "arrays/array_formats.h"
#include "arrays/attribute.h"

namespace metalloid::python {
namespace {

/// With no dtype, it is a record.
struct Element {
  std::optional<DType> dtype;
  int64_t size_bytes = 1;
};

[[noreturn]] void refuse_byte_order(const Subject& subject) {
  subject.refuse(
      "is byte-swapped. Convert it to this machine's order, as with "
      "x.astype(x.dtype.newbyteorder('=')).");
}

[[noreturn]] void refuse_type(const Subject& subject, const std::string& type) {
  subject.refuse("is an array of " + type +
                 ", which a kernel cannot use. Convert it, or view it as a "
                 "type such as uint8.");
}

Element read_dtype(nb::handle dtype, const Subject& subject) {
  if (!nb::cast<bool>(dtype.attr("isnative"))) {
    refuse_byte_order(subject);
  }
  const std::string name = nb::str(nb::object(dtype.attr("name"))).c_str();
  const Element element = {
      name.starts_with("float8") ? DType::uint8 : dtype_named(name),
      nb::cast<int64_t>(dtype.attr("itemsize"))};
  const bool is_record = name.starts_with("void") || name.starts_with("record");
  if (!element.dtype &&
      (!is_record || nb::cast<bool>(dtype.attr("hasobject")))) {
    refuse_type(subject, name);
  }
  return element;
}

/// NumPy has one object for each plain dtype, so most calls only compare.
Element element_of(nb::handle object, const Subject& subject) {
  constexpr size_t most_kept = 64;
  static Attribute dtype_attribute("dtype");
  static auto& known = *new std::vector<std::pair<nb::handle, Element>>;
  const nb::object dtype = dtype_attribute.of(object);
  for (const auto& [key, element] : known) {
    if (key.is(dtype)) {
      return element;
    }
  }
  const Element element = read_dtype(dtype, subject);
  if (element.dtype && known.size() < most_kept) {
    known.emplace_back(dtype.inc_ref(), element);
  }
  return element;
}

Element element_of(const Py_buffer& view, const ImportedArray& array) {
  const Subject& subject = array.subject;
  std::string_view format = view.format != nullptr ? view.format : "B";
  const size_t start =
      std::min(format.find_first_not_of("@=<>!"), format.size());
  const bool is_record = format.substr(start).starts_with("T{");
  if (view.itemsize > 1 && format.find_first_of(">!") != std::string::npos) {
    refuse_byte_order(subject);
  }
  format.remove_prefix(start);
  const auto is_one_of = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string::npos;
  };
  const std::string bits = std::to_string(view.itemsize * 8);
  // Older versions of MLX give this for bfloat16, and of ctypes for a struct.
  const bool is_opaque = format == "B" && view.itemsize > 1;
  if (is_opaque && array.framework != Framework::mlx) {
    return {std::nullopt, view.itemsize};
  }
  const bool is_bfloat = format == "bfloat16" || is_opaque;
  const auto dtype = dtype_named(is_bfloat              ? "bfloat16"
                                 : format == "?"        ? "bool"
                                 : format == "Zf"       ? "complex64"
                                 : is_one_of("bhilqn")  ? "int" + bits
                                 : is_one_of("cBHILQN") ? "uint" + bits
                                 : is_one_of("efd")     ? "float" + bits
                                                        : "none");
  if (!dtype && !is_record) {
    refuse_type(subject, "format '" + std::string(format) + "'");
  }
  return {dtype, view.itemsize};
}

/// Takes the strides from bytes to elements.
void set_element(const Element& element, ImportedArray& array) {
  ForeignMemory& memory = array.memory;
  memory.dtype = element.dtype.value_or(DType::uint8);
  if (!element.dtype) {
    array.is_record = true;
    if (memory.strides.size() == memory.shape.size()) {
      memory.strides.push_back(1);
    }
    memory.shape.push_back(static_cast<uint64_t>(element.size_bytes));
    return;
  }
  for (size_t axis = 0; axis < memory.strides.size(); ++axis) {
    int64_t& stride = memory.strides[axis];
    if (stride % element.size_bytes != 0 && memory.shape[axis] > 1) {
      array.subject.refuse("steps by " + std::to_string(stride) +
                           " bytes, which is no whole number of its elements. "
                           "Give a contiguous copy.");
    }
    stride /= element.size_bytes;
  }
}

/// The view lasts as long as the array's keeper.
const Py_buffer& hold_view(nb::handle object, int flags, ImportedArray& array) {
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(object.ptr(), view.get(), flags) != 0) {
    throw nb::python_error();
  }
  array.keeper = nb::capsule(view.get(), [](void* held) noexcept {
    const std::unique_ptr<Py_buffer> owned(static_cast<Py_buffer*>(held));
    PyBuffer_Release(owned.get());
  });
  ForeignMemory& memory = array.memory;
  memory.data = view->buf;
  memory.is_writable = view->readonly == 0;
  memory.shape.assign(view->shape, view->shape + view->ndim);
  if (view->strides != nullptr) {
    memory.strides.assign(view->strides, view->strides + view->ndim);
  }
  return *view.release();
}

template <class Values>
void read_tuple(nb::handle object, nb::handle name, Values& values) {
  const auto tuple = nb::cast<nb::tuple>(nb::getattr(object, name));
  values.reserve(tuple.size());
  for (const nb::handle value : tuple) {
    values.push_back(nb::cast<typename Values::value_type>(value));
  }
}

void* as_address(nb::handle number) {
  return reinterpret_cast<void*>(nb::cast<uintptr_t>(number));
}

void* address_of(nb::handle memory_pointer) {
  static Attribute address("ptr");
  return as_address(address.of(memory_pointer));
}

}  // namespace

void read_buffer(nb::handle object, ImportedArray& array) {
  const Py_buffer& view = hold_view(object, PyBUF_RECORDS_RO, array);
  set_element(element_of(view, array), array);
}

void read_numpy(nb::handle object, ImportedArray& array) {
  const Element element = element_of(object, array.subject);
  // Asked for a format, NumPy would refuse bfloat16.
  hold_view(object, PyBUF_STRIDES, array);
  if (array.memory.shape.size() == 1 && !element.dtype &&
      nb::cast<int>(object.attr("ndim")) == 0) {
    // One record may describe itself as its bytes.
    array.memory.shape.clear();
    array.memory.strides.clear();
  }
  set_element(element, array);
}

void* cupy_stream(int gpu) {
  // Not a guarded static: importing may let another thread in.
  static nb::handle current_stream;
  if (!current_stream.is_valid()) {
    current_stream =
        nb::getattr(nb::module_::import_("cupy.cuda"), "get_current_stream")
            .release();
  }
  static Attribute address("ptr");
  return as_address(address.of(current_stream(gpu)));
}

std::optional<DenseArray> read_dense_cupy(nb::handle object,
                                          const Subject& subject) {
  // `flags`, `shape` and `strides` would each build an object.
  static Attribute is_contiguous("_c_contiguous");
  static Attribute data("data");
  static Attribute device("device_id");
  static Attribute size("size");
  if (!is_contiguous.of(object).is(Py_True)) {
    return std::nullopt;
  }
  const nb::object pointer = data.of(object);
  void* address = address_of(pointer);
  const int gpu = nb::cast<int>(device.of(pointer));
  const std::optional<DType> dtype = element_of(object, subject).dtype;
  if (address == nullptr || gpu < 0 || !dtype) {
    return std::nullopt;
  }
  return DenseArray{address, nb::cast<uint64_t>(size.of(object)), *dtype, gpu};
}

void read_cupy(nb::handle object, ImportedArray& array) {
  static const nb::handle data = interned("data");
  static const nb::handle device = interned("device_id");
  static const nb::handle shape = interned("shape");
  static const nb::handle strides = interned("strides");
  const nb::object pointer = nb::getattr(object, data);
  array.keeper = nb::borrow(object);
  array.memory.data = address_of(pointer);
  array.gpu = nb::cast<int>(nb::getattr(pointer, device));
  if (array.gpu < 0) {
    array.gpu = nb::cast<int>(object.attr("device").attr("id"));
  }
  read_tuple(object, shape, array.memory.shape);
  read_tuple(object, strides, array.memory.strides);
  set_element(element_of(object, array.subject), array);
}

}  // namespace metalloid::python
