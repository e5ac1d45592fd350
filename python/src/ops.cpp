// The entry points behind metalloid.ops.
#include "metalloid/ops.h"

#include <nanobind/stl/string_view.h>

#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <map>

#include "linalg.h"
#include "placement.h"
#include "recording.h"
#include "settings.h"
#include "tensor_call.h"

namespace metalloid::python {
namespace {

struct Request {
  std::map<std::string_view, Array> arrays;
  std::optional<int> axis;
  float eps = ops::default_eps;
  std::optional<int64_t> ignore_index;
  ops::Options options;

  const Array& operator[](std::string_view name) const {
    return arrays.at(name);
  }
  std::optional<Array> find(std::string_view name) const {
    const auto found = arrays.find(name);
    return found != arrays.end() ? std::optional(found->second) : std::nullopt;
  }
};

void run(std::string_view name, const Request& r) {
  const ops::Options& options = r.options;
  const int axis = r.axis.value_or(-1);
  if (name == "softmax") {
    ops::softmax(r["x"], axis, options);
  } else if (name == "logsumexp") {
    ops::logsumexp(r["x"], axis, options);
  } else if (name == "rms_norm") {
    ops::rms_norm(r["x"], r.find("weight"), r.eps, options);
  } else if (name == "layer_norm") {
    ops::layer_norm(r["x"], r.find("weight"), r.find("bias"), r.eps, options);
  } else if (name == "cross_entropy") {
    ops::cross_entropy(r["logits"], r["targets"], r.ignore_index, options);
  } else if (name == "softmax_vjp") {
    ops::softmax_vjp(r["dy"], r["y"], axis, options);
  } else if (name == "logsumexp_vjp") {
    ops::logsumexp_vjp(r["dy"], r["x"], axis, options);
  } else if (name == "cross_entropy_vjp") {
    ops::cross_entropy_vjp(r["dy"], r["logits"], r["targets"], r.ignore_index,
                           options);
  } else if (name == "rms_norm_vjp") {
    ops::rms_norm_vjp(r["dy"], r["x"], r.find("weight"), r.eps, options);
  } else if (name == "layer_norm_vjp") {
    ops::layer_norm_vjp(r["dy"], r["x"], r.find("weight"), r.eps, options);
  } else {
    static const std::map<std::string_view, decltype(&ops::sum)> reductions = {
        {"sum", ops::sum},
        {"prod", ops::prod},
        {"max", ops::max},
        {"min", ops::min}};
    reductions.at(name)(r["x"], r.axis, options);
  }
}

ops::Tuning tuning_from(nb::handle given, const Subject& subject,
                        Target target) {
  using ops::Tuning;
  static const std::map<std::string_view, uint32_t Tuning::*> fields = {
      {"max_lanes", &Tuning::max_lanes},
      {"min_lanes", &Tuning::min_lanes},
      {"group_size", &Tuning::group_size},
      {"packs", &Tuning::packs},
      {"rows_ahead", &Tuning::rows_ahead},
      {"tiles_per_part", &Tuning::tiles_per_part},
      {"rows_per_sum", &Tuning::rows_per_sum}};
  Tuning tuning = Tuning::for_target(target);
  for (const auto [key, value] :
       setting_from<nb::dict>(given, subject, "a dict")) {
    const auto field = fields.find(
        setting_from<std::string_view>(key, subject, "names as keys"));
    if (field == fields.end()) {
      subject.refuse("has the key " + describe(key) +
                     ". Give the names in docs/operations.md.");
    }
    tuning.*field->second = setting_from<uint32_t>(value, subject, "a count");
  }
  return tuning;
}

void read_settings(std::string_view name, const nb::dict& settings,
                   Target target, Request& request) {
  const bool is_norm = name.find("_norm") != std::string_view::npos;
  const bool is_loss = name.starts_with("cross_entropy");
  for (const auto [key, value] : settings) {
    const Subject subject = {name, nb::cast<std::string_view>(key)};
    if (subject.name == "eps" && is_norm) {
      request.eps = setting_from<float>(value, subject, "a number");
    } else if (subject.name == "check_labels" && is_loss) {
      request.options.check_labels =
          setting_from<bool>(value, subject, "a bool");
    } else if (subject.name == "axis" && (is_norm || is_loss)) {
      subject.refuse(
          "is unknown: this works along the last axis. Move yours there.");
    } else if (subject.name == "device" || value.is_none()) {
      continue;
    } else if (subject.name == "axis") {
      request.axis = setting_from<int>(value, subject, "one integer");
    } else if (subject.name == "ignore_index" && is_loss) {
      request.ignore_index =
          setting_from<int64_t>(value, subject, "an integer");
    } else if (subject.name == "tuning") {
      request.options.tuning = tuning_from(value, subject, target);
    } else {
      subject.refuse("is unknown. The options are out, device and tuning.");
    }
  }
}

/// Gives the results that it had to allocate.
std::vector<Result> run_placed(Placement& placement, ops::Options& options,
                               const std::function<void()>& work) {
  std::vector<Result> made;
  options.stream = placement.stream();
  options.allocate = [&](const Shape& shape, DType dtype) {
    const nb::gil_scoped_acquire gil;
    return made.emplace_back(placement.allocate(shape, dtype)).array;
  };
  placement.run(work);
  return made;
}

/// False unless it is a plain number of the kind that the operation takes.
bool read_setting(std::string_view name, nb::handle value, Request& request) {
  if (name.ends_with("_norm")) {
    double eps = 0;
    const bool is_float = nb::try_cast(value, eps, false);
    request.eps = static_cast<float>(eps);
    return is_float;
  }
  if (value.is_none()) {
    return name != "softmax" && name != "logsumexp";
  }
  return name == "cross_entropy"
             ? nb::try_cast(value, request.ignore_index.emplace(), false)
             : nb::try_cast(value, request.axis.emplace(), false);
}

/// The short way for a call with no options, on tensors that PyTorch need not
/// record. Any other gives None, and is left to run_operation().
nb::object run_on_tensors(std::string_view name, nb::handle setting,
                          const nb::args& tensors) {
  using Names = std::array<std::string_view, 3>;
  const bool is_loss = name == "cross_entropy";
  const Names keys =
      is_loss ? Names{"logits", "targets"} : Names{"x", "weight", "bias"};
  Recorders recorders;
  for (size_t index = 0; index < tensors.size(); ++index) {
    const nb::handle tensor = tensors[index];
    if (tensor.is_none() ? index == 0 || is_loss
                         : kind_of(tensor).framework != Framework::torch) {
      return nb::none();
    }
    recorders.see(tensor);
  }
  Request request;
  if (recorders.chosen().is_valid() || !read_setting(name, setting, request)) {
    return nb::none();
  }
  // A loss has another setting, but is never repeated, since it takes a flag.
  const uint64_t number = std::bit_cast<uint32_t>(request.eps) ^
                          static_cast<uint64_t>(request.axis.value_or(
                              std::numeric_limits<int>::min()))
                              << 32;
  const TensorCall call(name, number, tensors);
  if (nb::object result = call.repeat(); result.is_valid()) {
    return result;
  }
  std::vector<ImportedArray> imported;
  imported.reserve(tensors.size() + 1);
  Names names;
  for (size_t index = 0; index < tensors.size(); ++index) {
    if (const nb::handle tensor = tensors[index]; !tensor.is_none()) {
      names.at(imported.size()) = keys.at(index);
      imported.push_back(require_array(tensor, {name, keys.at(index)}));
    }
  }
  const size_t count = imported.size();
  // Only host arrays need the device that the environment names.
  static const Device& unused = *new Device(Device::open("cpu"));
  const bool is_on_host = imported.at(0).gpu == ImportedArray::host;
  Placement placement(std::move(imported),
                      is_on_host ? device_from(nb::none()) : unused);
  std::vector<Array> arrays;
  for (size_t index = 0; index < count; ++index) {
    arrays.push_back(placement.bind(index, false));
    request.arrays.emplace(names[index], arrays.back());
  }
  std::vector<Result> made;
  call.make([&] {
    made = run_placed(placement, request.options, [&] { run(name, request); });
    arrays.push_back(made.at(0).array);
    return arrays;
  });
  return made.at(0).object;
}

/// `inputs` and `outputs` are by name; an output of None is allocated.
nb::list run_operation(std::string_view name, const nb::dict& inputs,
                       const nb::dict& outputs, const nb::dict& settings) {
  std::vector<ImportedArray> imported;
  std::vector<std::string_view> names;
  const auto import = [&](nb::handle key, nb::handle value) {
    names.push_back(nb::cast<std::string_view>(key));
    imported.push_back(require_array(value, {name, names.back()}));
  };
  for (const auto [key, value] : inputs) {
    import(key, value);
  }
  for (const auto [key, value] : outputs) {
    if (!value.is_none()) {
      import(key, value);
    }
  }
  Placement placement(std::move(imported),
                      device_from(settings.get("device", nb::none())));
  Request request;
  const MatrixOperation matrix_operation = matrix_operation_for(name, settings);
  if (!matrix_operation) {
    read_settings(name, settings, placement.device().info().target, request);
  }
  for (size_t index = 0; index < names.size(); ++index) {
    request.arrays.emplace(names[index],
                           placement.bind(index, index >= inputs.size()));
  }
  placement.announce_writes();
  request.options.out = request.find("out");
  request.options.dweight_out = request.find("dweight");
  request.options.dbias_out = request.find("dbias");
  std::vector<Result> made = run_placed(placement, request.options, [&] {
    matrix_operation ? matrix_operation(request.arrays, request.options)
                     : run(name, request);
  });

  nb::list results;
  auto next = made.begin();
  for (const auto [key, value] : outputs) {
    results.append(value.is_none() ? placement.finish(*next++)
                                   : nb::borrow(value));
  }
  return results;
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def("run_operation", run_operation);
  module.def("run_on_tensors", run_on_tensors, nb::arg(), nb::arg().none(),
             nb::arg("tensors"));
}

}  // namespace metalloid::python
