// The memory that an array is a view of.
#include "arrays/attribute.h"

namespace metalloid::python {
namespace {

using Span = std::span<std::byte>;

nb::object call_method(nb::handle object, nb::handle name) {
  PyObject* result = PyObject_CallMethodNoArgs(object.ptr(), name.ptr());
  if (result == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(result);
}

Span torch_storage(const ImportedArray& array) {
  static const nb::handle storage = interned("untyped_storage");
  static const nb::handle size = interned("nbytes");
  static const nb::handle offset = interned("storage_offset");
  const auto bytes =
      nb::cast<size_t>(call_method(call_method(array.object, storage), size));
  if (bytes == reach_of(array.memory).size()) {
    return {};
  }
  const auto lead = nb::cast<size_t>(call_method(array.object, offset)) *
                    size_bytes(array.memory.dtype);
  return {static_cast<std::byte*>(array.memory.data) - lead, bytes};
}

/// MLX's DLPack counts from the start of its buffer.
Span mlx_storage(const ImportedArray& array) {
  const nb::object size_of = nb::getattr(nb::module_::import_("mlx.core"),
                                         "get_array_buffer_size", nb::none());
  if (size_of.is_none()) {
    return {};
  }
  return {dlpack_origin(array.object, array.subject),
          nb::cast<size_t>(size_of(array.object))};
}

/// The last array in the chain of NumPy's and CuPy's `base`, which also passes
/// through memoryviews and the helper of `as_strided`.
nb::object root_of(nb::handle object) {
  static const nb::handle base = interned("base");
  static const nb::handle exporter = interned("obj");
  nb::object root;
  nb::object link = nb::borrow(object);
  while (true) {
    link = nb::getattr(link, PyMemoryView_Check(link.ptr()) ? exporter : base,
                       nb::none());
    if (link.is_none()) {
      return root;
    }
    if (kind_of(link).framework != Framework::other) {
      root = link;
    }
  }
}

Span base_storage(const ImportedArray& array) {
  const nb::object root = root_of(array.object);
  try {
    return root.is_valid() ? storage_of(require_array(root, array.subject))
                           : Span();
  } catch (const ArgumentError&) {
    // A view may have a type or layout that we take, where its base has not.
    return {};
  }
}

}  // namespace

Span reach_of(const ForeignMemory& memory) {
  const auto element = static_cast<int64_t>(size_bytes(memory.dtype));
  auto* first = static_cast<std::byte*>(memory.data);
  int64_t below = 0;
  int64_t above = element;
  int64_t dense = 1;
  for (size_t axis = memory.shape.size(); axis-- > 0;) {
    const auto length = static_cast<int64_t>(memory.shape[axis]);
    if (length == 0) {
      return {first, 0};
    }
    const int64_t stride =
        memory.strides.empty() ? dense : memory.strides[axis];
    (stride < 0 ? below : above) += (length - 1) * stride * element;
    dense *= length;
  }
  return {first + below, first + above};
}

Span storage_of(const ImportedArray& array) {
  Span storage = array.known_storage;
  if (storage.empty() && array.memory.data != nullptr && !array.is_new) {
    if (array.framework == Framework::torch) {
      storage = torch_storage(array);
    } else if (array.framework == Framework::mlx) {
      storage = mlx_storage(array);
    } else if (array.framework == Framework::numpy ||
               array.framework == Framework::cupy) {
      storage = base_storage(array);
    }
  }
  return storage.empty() ? reach_of(array.memory) : storage;
}

void bound_by_storage(ImportedArray& array) {
  const Span reach = reach_of(array.memory);
  const Span storage = storage_of(array);
  const bool holds_view =
      storage.data() <= reach.data() &&
      reach.data() + reach.size() <= storage.data() + storage.size();
  array.bounds = holds_view ? storage : reach;
}

}  // namespace metalloid::python
