// Runs PyTorch's operators for MPS: the backing device's kernel gets views of
// the same memory, and its results are relabelled. Nothing is copied.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/DispatchStub.h>
#include <ATen/ops/copy_native.h>
#include <torch/library.h>

#include "backing.h"

namespace metalloid::mps {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;

at::Tensor view_like(const at::Tensor& model, c10::Storage storage,
                     DispatchKey key) {
  constexpr DispatchKeySet flags(
      {DispatchKey::Conjugate, DispatchKey::Negative, DispatchKey::ZeroTensor});
  at::Tensor view = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), DispatchKeySet(key) | (model.key_set() & flags),
      model.dtype());
  c10::TensorImpl& impl = *view.unsafeGetTensorImpl();
  impl.set_sizes_and_strides(model.sizes(), model.strides(),
                             model.storage_offset());
  if (model.unsafeGetTensorImpl()->is_wrapped_number()) {
    impl.set_wrapped_number(true);
  }
  return view;
}

/// Replaces each tensor in a value: one, a list, or a list with gaps.
template <class Replace>
void replace_tensors(c10::IValue& value, const Replace& replace) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) {
      value = replace(value.toTensor());
    }
  } else if (value.isTensorList() || value.isOptionalTensorList()) {
    // The caller still holds the list.
    const c10::impl::GenericList list = value.toList();
    c10::impl::GenericList replaced(list.elementType());
    for (c10::IValue each : value.toListRef()) {
      replace_tensors(each, replace);
      replaced.push_back(std::move(each));
    }
    value = std::move(replaced);
  }
}

/// The tensors and storages of one call, each beside its backing view.
class Call {
 public:
  Call(const c10::FunctionSchema& schema, bool may_mix_devices)
      : schema_(schema), may_mix_devices_(may_mix_devices) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// A kernel that throws may have resized its output first.
  ~Call() { follow_storages(); }

  void lower(const c10::Argument& parameter, c10::IValue& value) {
    const bool is_written =
        parameter.alias_info() != nullptr && parameter.alias_info()->isWrite();
    // Only indices come as lists with gaps, and they may be on the CPU.
    const bool are_indices = value.isOptionalTensorList();
    replace_tensors(value, [&](const at::Tensor& tensor) {
      if (tensor.is_mps()) {
        return lower(tensor, is_written);
      }
      const bool is_number = tensor.dim() == 0 && !is_written;
      check_mixing(tensor.device(), is_number || are_indices);
      return tensor;
    });
    if (value.isDevice() && value.toDevice().is_mps()) {
      value = backing;
    } else if (value.isStorage()) {
      const c10::Storage storage = value.toStorage();
      check_mixing(storage.device(), false);
      value = lower(storage);
    } else if (value.isGenerator()) {
      value = backing_of(value.toGenerator());
    } else if (value.isNone() && parameter.name() == "generator") {
      value = backing_of(default_generator());
    }
  }

  /// Gives the written arguments the shapes that the kernel gave their views.
  void update_arguments() {
    follow_storages();
    for (const auto& [tensor, view, is_written] : tensors_) {
      if (!is_written) {
        continue;
      }
      c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
      c10::Storage storage = raise(view.storage());
      if (!storage.is_alias_of(tensor.storage())) {
        impl.set_storage_keep_dtype(std::move(storage));
      }
      if (tensor.sizes() != view.sizes() ||
          tensor.strides() != view.strides() ||
          tensor.storage_offset() != view.storage_offset()) {
        impl.set_sizes_and_strides(view.sizes(), view.strides(),
                                   view.storage_offset());
      }
      // Some of linalg's kernels conjugate their outputs by this flag.
      if (tensor.is_conj() != view.is_conj()) {
        impl._set_conj(view.is_conj());
      }
    }
  }

  at::Tensor raise(const at::Tensor& result) {
    for (const Pair& known : tensors_) {
      if (known.view.is_same(result)) {
        return known.tensor;
      }
    }
    if (may_mix_devices_ || result.device() != backing) {
      return result;
    }
    TORCH_CHECK_NOT_IMPLEMENTED(
        result.layout() == at::kStrided && !result.is_nested() &&
            !result.is_quantized(),
        "The operator '", schema_.name(),
        "' makes a sparse, nested or quantised tensor, and Metalloid's mps "
        "device has only dense ones. Run it on the CPU.");
    TORCH_CHECK_TYPE(
        c10::toRealValueType(result.scalar_type()) != at::kDouble,
        "Cannot convert a MPS Tensor to float64 dtype as the MPS framework "
        "doesn't support float64. Please use float32 instead.");
    return view_like(result, raise(result.storage()), DispatchKey::MPS);
  }

 private:
  struct Pair {
    at::Tensor tensor;
    at::Tensor view;
    bool is_written;
  };

  void check_mixing(c10::Device other, bool cpu_is_allowed) const {
    TORCH_CHECK(
        may_mix_devices_ || other.is_mps() ||
            (other.is_cpu() && cpu_is_allowed),
        "Expected all tensors to be on the same device, but found at least "
        "two devices, mps:0 and ",
        other, "! (in ", schema_.name(), ")");
  }

  at::Tensor lower(const at::Tensor& tensor, bool is_written) {
    for (Pair& known : tensors_) {
      if (known.tensor.is_same(tensor)) {
        known.is_written |= is_written;
        return known.view;
      }
    }
    at::Tensor view = view_like(tensor, lower(tensor.storage()), backing_key());
    tensors_.push_back({tensor, view, is_written});
    return view;
  }

  c10::Storage lower(const c10::Storage& storage) {
    for (const auto& [known, backed] : storages_) {
      if (known.is_alias_of(storage)) {
        return backed;
      }
    }
    return storages_.emplace_back(storage, backing_of(storage)).second;
  }

  c10::Storage raise(const c10::Storage& backed) {
    for (const auto& [storage, known] : storages_) {
      if (known.is_alias_of(backed)) {
        return storage;
      }
    }
    return storages_.emplace_back(adopt(backed), backed).first;
  }

  void follow_storages() const {
    for (const auto& [storage, backed] : storages_) {
      follow(storage, backed);
    }
  }

  const c10::FunctionSchema& schema_;
  bool may_mix_devices_;
  c10::SmallVector<Pair, 4> tensors_;
  c10::SmallVector<std::pair<c10::Storage, c10::Storage>, 4> storages_;
};

bool makes_view(const c10::FunctionSchema& schema) {
  const c10::AliasInfo* alias =
      schema.returns().empty() ? nullptr : schema.returns()[0].alias_info();
  return alias != nullptr && !alias->isWrite();
}

void run_on_backing(const c10::OperatorHandle& op, torch::jit::Stack* stack,
                    bool may_mix_devices) {
  const c10::FunctionSchema& schema = op.schema();
  if (makes_view(schema)) {
    // The CPU's kernels for views never look at the device.
    return op.redispatchBoxed(DispatchKeySet(DispatchKey::CPU), stack);
  }
  Call call(schema, may_mix_devices);
  const size_t first = stack->size() - schema.arguments().size();
  for (size_t index = first; index < stack->size(); ++index) {
    call.lower(schema.arguments()[index - first], (*stack)[index]);
  }
  {
    // The backing device's autocast is not for these tensors.
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(
        c10::autocast_dispatch_keyset);
    op.redispatchBoxed(DispatchKeySet(backing_key()), stack);
  }
  call.update_arguments();
  for (size_t index = first; index < stack->size(); ++index) {
    replace_tensors((*stack)[index],
                    [&](const at::Tensor& each) { return call.raise(each); });
  }
}

void run(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  run_on_backing(op, stack, false);
}

/// As on a Mac, the composite kernel of copy_ itself knows MPS. Packages that
/// register their own for MPS go on to that one.
at::Tensor& copy(at::Tensor& to, const at::Tensor& from, bool is_async) {
  if (!to.is_mps() && !from.is_mps()) {
    return at::native::copy_(to, from, is_async);
  }
  if (!to.is_mps()) {
    raise_kernel_reports();
  }
  static const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::copy_", "");
  torch::jit::Stack stack = {to, from, is_async};
  run_on_backing(op, &stack, true);
  return to;
}

void* pytorchs_find_stub = nullptr;

/// Attention asks whether a stub has a kernel for its device. PyTorch 2.11 says
/// no for one that it has never heard of, and fails an assertion for MPS.
/// The arguments after the device are the CPU's kernels, at most four.
at::native::DispatchResult find_stub(void* stub, c10::DeviceType type, void* a,
                                     void* b, void* c, void* d) {
  return reinterpret_cast<decltype(&find_stub)>(pytorchs_find_stub)(
      stub, type == c10::kMPS ? c10::kMeta : type, a, b, c, d);
}

void read_number(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  raise_kernel_reports();
  run(op, stack);
}

void record_stream(const c10::OperatorHandle&, torch::jit::Stack* stack) {
  torch::jit::drop(*stack, 2);
}

/// For operators with no kernel for MPS. A Mac has kernels for PyTorch's and
/// torchvision's. Any other would fail there, so it fails here.
void fall_back(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::string& name = op.schema().name();
  if (!name.starts_with("aten::") && !name.starts_with("torchvision::")) {
    const char* setting = std::getenv("PYTORCH_ENABLE_MPS_FALLBACK");
    TORCH_CHECK_NOT_IMPLEMENTED(
        setting != nullptr && std::string_view(setting) != "0",
        "The operator '", name,
        "' is not currently implemented for the MPS device. Register a kernel "
        "for MPS, or set PYTORCH_ENABLE_MPS_FALLBACK=1 to use its kernel for ",
        backing.type(), ".");
    TORCH_WARN("The operator '", name,
               "' is not currently supported on the MPS backend and will fall "
               "back to run on ",
               backing.type(), ".");
  }
  run(op, stack);
}

/// A composite kernel comes before any fallback, but the backing device's own
/// is faster, and some composites only raise.
bool has_composite_and_backing_kernels(const c10::OperatorHandle& op) {
  return op.hasKernelForDispatchKey(backing_key()) &&
         (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) ||
          op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd) ||
          op.hasKernelForDispatchKey(
              DispatchKey::CompositeExplicitAutogradNonFunctional));
}

struct Registrations {
  /// A kernel that a package has registered stays.
  template <void (*Kernel)(const c10::OperatorHandle&, torch::jit::Stack*)>
  void add(const c10::OperatorName& name) {
    const auto op = c10::Dispatcher::singleton().findSchema(name);
    if (op && !op->hasKernelForDispatchKey(DispatchKey::MPS)) {
      aten.impl(c10::toString(name).c_str(),
                torch::CppFunction::makeFromBoxedFunction<Kernel>());
    }
  }

  torch::Library aten{torch::Library::IMPL, "aten", DispatchKey::MPS, __FILE__,
                      __LINE__};
  torch::Library all{torch::Library::IMPL, "_", DispatchKey::MPS, __FILE__,
                     __LINE__};
};

/// Never freed at exit, when the dispatcher may be gone.
Registrations* registrations = nullptr;

}  // namespace

void register_operators() {
  registrations = new Registrations;
  registrations->all.fallback(
      torch::CppFunction::makeFromBoxedFunction<fall_back>());
  redirect(core_library, "_ZN2at6native5copy_ERNS_6TensorERKS1_b",
           reinterpret_cast<void*>(copy));
  redirect(core_library, "_ZN2at6native16DispatchStubImpl16try_get_call_ptr",
           reinterpret_cast<void*>(find_stub), &pytorchs_find_stub);
  registrations->add<read_number>({"aten::_local_scalar_dense", ""});
  registrations->add<record_stream>({"aten::record_stream", ""});
  // These composites choose a kernel by the device, and know none for MPS.
  registrations->add<run>({"aten::_convolution", ""});
  registrations->add<run>({"aten::convolution_backward", ""});
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
    if (op && name.name.starts_with("aten::") &&
        has_composite_and_backing_kernels(*op)) {
      registrations->add<run>(name);
    }
  }
}

void deregister_operators() { delete std::exchange(registrations, nullptr); }

void raise_kernel_reports() {
  if (expects_report.exchange(false)) {
    torch::jit::Stack nothing;
    c10::Dispatcher::singleton()
        .findSchemaOrThrow("metalloid::raise_kernel_reports", "")
        .callBoxed(&nothing);
  }
}

}  // namespace metalloid::mps
