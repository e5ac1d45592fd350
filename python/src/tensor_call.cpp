#include "tensor_call.h"

#include <unordered_map>

#include "arrays/array_formats.h"
#include "arrays/new_tensor.h"
#include "metalloid/detail/repeatable.h"

namespace metalloid::python {
namespace {

using detail::Repeatable;

constexpr size_t max_kept_calls = 1024;

struct KeptCall {
  /// Null if it took more than one launch.
  std::shared_ptr<const Repeatable> launch;
  Device device;
  Shape shape;
};

using KeptCalls =
    std::unordered_map<std::string, std::shared_ptr<const KeptCall>>;

/// The GIL guards it.
KeptCalls& kept_calls() {
  static auto& calls = *new KeptCalls;
  return calls;
}

uintptr_t misalignment_of(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % Repeatable::alignment_bytes;
}

dlpack::Tensor view_of(const dlpack::Exchange& exchange, nb::handle tensor) {
  dlpack::Tensor view{};
  if (exchange.view(tensor.ptr(), &view) != 0) {
    throw nb::python_error();
  }
  view.data = static_cast<std::byte*>(view.data) + view.offset_bytes;
  return view;
}

template <class T>
void append(std::string& key, const T* values, size_t count = 1) {
  key.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

}  // namespace

TensorCall::TensorCall(std::string_view name, uint64_t setting,
                       const nb::args& tensors)
    : first_(tensors[0]) {
  if (checks_every_launch() || tensors.size() > max_tensors ||
      !is_plain_tensor(first_)) {
    return;
  }
  key_.reserve(256);
  key_.append(name).push_back('\0');
  append(key_, &setting);
  for (const nb::handle tensor : tensors) {
    key_.push_back(tensor.is_none() ? 0 : 1);
    if (!tensor.is_none() && !add(tensor)) {
      key_.clear();
      return;
    }
  }
}

bool TensorCall::add(nb::handle tensor) {
  static const nb::handle is_negated = interned("is_neg");
  const dlpack::Exchange* exchange = kind_of(tensor).exchange;
  dlpack::Tensor view{};
  if (exchange == nullptr || exchange->view(tensor.ptr(), &view) != 0) {
    // The full call says what is wrong with it.
    PyErr_Clear();
    return false;
  }
  if (view.device_type != dlpack::cuda || view.data == nullptr ||
      view.strides == nullptr || tensor.attr(is_negated)().is(Py_True)) {
    return false;
  }
  void* address = static_cast<std::byte*>(view.data) + view.offset_bytes;
  addresses_.at(count_++) = address;
  const std::array<int32_t, 6> facts = {
      view.device_index, view.rank,
      view.type_code,    view.bits,
      view.lanes,        static_cast<int32_t>(misalignment_of(address))};
  append(key_, &facts);
  append(key_, view.shape, static_cast<size_t>(view.rank));
  append(key_, view.strides, static_cast<size_t>(view.rank));
  return true;
}

nb::object TensorCall::repeat() const {
  const auto found = kept_calls().find(key_);
  if (found == kept_calls().end() || found->second->launch == nullptr) {
    return {};
  }
  // Another thread may empty the table once this one lets go of the GIL.
  const std::shared_ptr<const KeptCall> call = found->second;
  const dlpack::Exchange& exchange = *kind_of(first_).exchange;
  nb::object result = new_tensor(first_, call->shape);
  auto addresses = addresses_;
  addresses.at(count_) = view_of(exchange, result).data;
  if (misalignment_of(addresses.at(count_)) != 0) {
    return {};
  }
  void* stream = nullptr;
  if (exchange.current_stream(dlpack::cuda, call->device.info().index,
                              &stream) != 0) {
    throw nb::python_error();
  }
  without_gil([&] {
    call->launch->launch(addresses, call->device.wrap_stream(stream));
  });
  return result;
}

void TensorCall::make(const std::function<std::vector<Array>()>& work) const {
  if (key_.empty() || kept_calls().contains(key_)) {
    work();
    return;
  }
  std::vector<Array> arrays;
  const auto launch = Repeatable::of([&] { return arrays = work(); });
  const Array& result = arrays.back();
  if (!can_make_tensor(result.shape()) || misalignment_of(result.data()) != 0) {
    return;
  }
  if (kept_calls().size() >= max_kept_calls) {
    kept_calls().clear();
  }
  kept_calls()[key_] = std::make_shared<const KeptCall>(
      KeptCall{launch, result.device(), result.shape()});
}

}  // namespace metalloid::python
