#include "recording.h"

#include "arrays/attribute.h"

namespace metalloid::python {
namespace {

/// PyTorch's own functions, kept for ever.
struct TorchState {
  TorchState() {
    const nb::object torch = nb::module_::import_("torch");
    const nb::object core = torch.attr("_C");
    is_grad_enabled = torch.attr("is_grad_enabled");
    dispatch_modes = core.attr("_len_torch_dispatch_stack");
    function_modes = core.attr("_len_torch_function_stack");
    has_transforms = core.attr("_are_functorch_transforms_active");
    is_jit_tracing = core.attr("_is_tracing");
    includes_key = core.attr("_dispatch_tls_is_dispatch_key_included");
    pre_dispatch = core.attr("DispatchKey").attr("PreDispatch");
    increment_version = core.attr("_increment_version");
    forward_mode = nb::module_::import_("torch.autograd.forward_ad");
  }

  nb::object is_grad_enabled;
  nb::object dispatch_modes;
  nb::object function_modes;
  nb::object has_transforms;
  nb::object is_jit_tracing;
  nb::object includes_key;
  nb::object pre_dispatch;
  nb::object increment_version;
  nb::object forward_mode;
};

const TorchState& torch_state() {
  // Not a guarded static: importing may let another thread in.
  static const TorchState* state = nullptr;
  if (state == nullptr) {
    state = new TorchState;
  }
  return *state;
}

bool holds(nb::handle function) {
  return static_cast<bool>(nb::bool_(function()));
}

bool has_dual_level() {
  static const nb::handle level = interned("_current_level");
  return nb::cast<int>(nb::getattr(torch_state().forward_mode, level)) >= 0;
}

}  // namespace

void Recorders::see(nb::handle value) {
  static Attribute requires_grad("requires_grad");
  const nb::object strided = array_of_strided(value);
  const nb::handle array = strided.is_valid() ? nb::handle(strided) : value;
  const ArrayKind kind = kind_of(array);
  has_mlx_ |= kind.framework == Framework::mlx;
  if (kind.framework == Framework::torch) {
    has_torch_ = true;
    has_own_dispatch_ |= kind.has_own_dispatch;
    has_gradient_ = has_gradient_ || requires_grad.of(array).is(Py_True);
  }
}

bool Recorders::is_traced() const {
  if (!has_torch_) {
    return false;
  }
  const TorchState& torch = torch_state();
  // A trace before dispatch always has a function mode, which is quicker to
  // see.
  return has_own_dispatch_ || holds(torch.dispatch_modes) ||
         holds(torch.has_transforms) || holds(torch.is_jit_tracing) ||
         (holds(torch.function_modes) &&
          torch.includes_key(torch.pre_dispatch).is(Py_True));
}

nb::object Recorders::chosen() const {
  if (has_torch_ && ((has_gradient_ && holds(torch_state().is_grad_enabled)) ||
                     has_dual_level() || is_traced())) {
    return framework_named("torch");
  }
  return has_mlx_ ? framework_named("mlx") : nb::object();
}

void bump_versions(const nb::list& tensors) {
  torch_state().increment_version(tensors);
}

nb::object framework_named(const char* name) {
  return nb::module_::import_("metalloid._frameworks").attr("named")(name);
}

void bind_recording(nb::module_& module) {
  const auto seen = [](nb::handle values) {
    Recorders recorders;
    for (const nb::handle value : values) {
      recorders.see(value);
    }
    return recorders;
  };
  module.def("recorder_of", [seen](nb::handle values) {
    const nb::object chosen = seen(values).chosen();
    return chosen.is_valid() ? chosen : nb::none();
  });
  module.def("is_traced",
             [seen](nb::handle values) { return seen(values).is_traced(); });
}

}  // namespace metalloid::python
