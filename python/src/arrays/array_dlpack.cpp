// Arrays that describe themselves through DLPack.
#include "arrays/array_formats.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

std::optional<DType> dtype_of(const dlpack::Tensor& tensor) {
  const auto by_size = [&](DType of8, DType of16, DType of32, DType of64) {
    return tensor.bits == 8    ? std::optional(of8)
           : tensor.bits == 16 ? std::optional(of16)
           : tensor.bits == 32 ? std::optional(of32)
           : tensor.bits == 64 ? std::optional(of64)
                               : std::nullopt;
  };
  const auto only = [&](int bits, DType dtype) {
    return tensor.bits == bits ? std::optional(dtype) : std::nullopt;
  };
  using enum DType;
  switch (tensor.type_code) {
    case dlpack::signed_integer:
      return by_size(int8, int16, int32, int64);
    case dlpack::unsigned_integer:
      return by_size(uint8, uint16, uint32, uint64);
    case dlpack::floating:
      return by_size(uint8, float16, float32, float64);
    case dlpack::bfloat:
      return only(16, bfloat16);
    case dlpack::complex:
      return only(64, complex64);
    case dlpack::boolean:
      return only(8, boolean);
    default:
      // The 8-bit floats, which kernels take as bytes.
      return only(8, uint8);
  }
}

bool is_on_gpu(int32_t device_type, const Subject& subject) {
  if (device_type == dlpack::cpu || device_type == dlpack::pinned) {
    return false;
  }
  if (device_type != dlpack::cuda && device_type != dlpack::managed &&
      device_type != dlpack::metal) {
    subject.refuse("is on a device of DLPack type " +
                   std::to_string(device_type) +
                   ". Copy it to the host, to CUDA or to Metal.");
  }
  return true;
}

/// On Metal, `data` is an MTLBuffer and not an address.
void read_metal_buffer(const dlpack::Tensor& tensor, ImportedArray& array) {
  if (tensor.data == nullptr) {
    return;
  }
  const auto whole = std::make_shared<Array>(
      Device::open("metal").wrap_metal_buffer(tensor.data));
  array.known_storage = {static_cast<std::byte*>(whole->data()),
                         whole->size_bytes()};
  array.memory.data = array.known_storage.data() + tensor.offset_bytes;
  array.memory.owner = whole;
}

void read_tensor(const dlpack::Tensor& tensor, ImportedArray& array) {
  const std::optional<DType> dtype = dtype_of(tensor);
  if (!dtype || tensor.lanes != 1) {
    array.subject.refuse(
        "has " + std::to_string(tensor.bits * tensor.lanes) +
        "-bit elements of a type that a kernel cannot use. Convert it, or view "
        "it as a type such as uint8.");
  }
  if (is_on_gpu(tensor.device_type, array.subject)) {
    array.gpu = tensor.device_index;
  }
  ForeignMemory& memory = array.memory;
  memory.dtype = *dtype;
  memory.data = static_cast<std::byte*>(tensor.data) + tensor.offset_bytes;
  if (tensor.device_type == dlpack::metal && mps_gpu) {
    array.gpu = *mps_gpu;
    array.is_on_our_mps = true;
  } else if (tensor.device_type == dlpack::metal) {
    array.gpu = ImportedArray::metal;
    read_metal_buffer(tensor, array);
  }
  memory.shape.assign(tensor.shape, tensor.shape + tensor.rank);
  if (tensor.strides != nullptr) {
    memory.strides.assign(tensor.strides, tensor.strides + tensor.rank);
  }
}

nb::object export_capsule(nb::handle object, const Subject& subject) {
  const nb::object place = object.attr("__dlpack_device__")();
  const auto type = nb::cast<int32_t>(nb::int_(nb::object(place[0])));
  // Stream 1 is CUDA's default one.
  const nb::object stream = is_on_gpu(type, subject) && type != dlpack::metal
                                ? nb::cast(1)
                                : nb::none();
  try {
    return object.attr("__dlpack__")("stream"_a = stream,
                                     "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) {
      throw;
    }
  }
  return object.attr("__dlpack__")("stream"_a = stream);
}

/// Also gives its flags.
std::pair<const dlpack::Tensor*, uint64_t> tensor_in(nb::handle capsule,
                                                     const Subject& subject) {
  constexpr const char* name = "dltensor_versioned";
  const bool is_versioned = PyCapsule_IsValid(capsule.ptr(), name) != 0;
  const void* contents =
      PyCapsule_GetPointer(capsule.ptr(), is_versioned ? name : "dltensor");
  if (contents == nullptr) {
    throw nb::python_error();
  }
  if (!is_versioned) {
    return {static_cast<const dlpack::Tensor*>(contents), 0};
  }
  const auto& versioned =
      *static_cast<const dlpack::VersionedTensor*>(contents);
  if (versioned.major != 1) {
    subject.refuse("uses version " + std::to_string(versioned.major) +
                   " of DLPack. Give an array that can use version 1.");
  }
  return {&versioned.tensor, versioned.flags};
}

/// The capsule is never marked as used, so it frees the tensor itself.
void read_capsule(nb::object capsule, ImportedArray& array) {
  using Versioned = dlpack::VersionedTensor;
  const auto [tensor, flags] = tensor_in(capsule, array.subject);
  array.keeper = std::move(capsule);
  read_tensor(*tensor, array);
  // What is written to a copy would be lost.
  array.memory.is_writable =
      (flags & (Versioned::is_read_only | Versioned::is_copy)) == 0;
}

void raise_if_failed(int status) {
  if (status != 0) {
    throw nb::python_error();
  }
}

}  // namespace

void read_dlpack(nb::handle object, ImportedArray& array) {
  read_capsule(export_capsule(object, array.subject), array);
}

std::byte* dlpack_origin(nb::handle object, const Subject& subject) {
  const nb::object capsule = export_capsule(object, subject);
  return static_cast<std::byte*>(tensor_in(capsule, subject).first->data);
}

void read_torch(nb::handle object, const dlpack::Exchange* exchange,
                ImportedArray& array) {
  static const nb::handle is_negated = interned("is_neg");
  const auto is_on_cuda = [&] {
    return array.gpu != ImportedArray::host &&
           array.gpu != ImportedArray::metal;
  };
  dlpack::Tensor tensor{};
  if (exchange != nullptr) {
    raise_if_failed(exchange->view(object.ptr(), &tensor));
  }
  // On Metal, that view has the offset added to the MTLBuffer's own address.
  if (exchange != nullptr && tensor.device_type != dlpack::metal) {
    read_tensor(tensor, array);
    array.keeper = nb::borrow(object);
    if (is_on_cuda()) {
      raise_if_failed(exchange->current_stream(dlpack::cuda, array.gpu,
                                               &array.stream.emplace()));
    }
  } else {
    const nb::object torch = nb::module_::import_("torch");
    read_capsule(torch.attr("to_dlpack")(object), array);
    if (is_on_cuda()) {
      array.stream = reinterpret_cast<void*>(nb::cast<uintptr_t>(
          torch.attr("cuda").attr("current_stream")(array.gpu).attr(
              "cuda_stream")));
    }
  }
  if (array.gpu == ImportedArray::metal) {
    // PyTorch's queue is not ours, and may hold work that it has not committed.
    nb::module_::import_("torch").attr("mps").attr("synchronize")();
  }
  // PyTorch keeps these two as flags, and leaves the memory as it was.
  if (object.attr(is_negated)().is(Py_True) ||
      (array.memory.dtype == DType::complex64 &&
       object.attr("is_conj")().is(Py_True))) {
    array.subject.refuse(
        "is a negated or conjugated view. Give "
        "x.resolve_conj().resolve_neg().");
  }
}

}  // namespace metalloid::python
