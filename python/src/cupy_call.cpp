#include "cupy_call.h"

#include "launch_request.h"
#include "metalloid/detail/resources.h"

namespace metalloid::python {
namespace {

constexpr std::string_view operation = "launch";

/// Nothing if a keyword is an argument's.
std::optional<Grid> grid_of(nb::handle keywords) {
  GridReader reader(operation);
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  Py_ssize_t position = 0;
  while (PyDict_Next(keywords.ptr(), &position, &key, &value) != 0) {
    if (!reader.read(text_of(key), value)) {
      return std::nullopt;
    }
  }
  return reader.finish();
}

/// Nothing if there is no array, or they are on several.
std::optional<int> gpu_of(const std::vector<std::optional<DenseArray>>& given) {
  std::optional<int> gpu;
  for (const auto& array : given) {
    if (array &&
        std::exchange(gpu, array->gpu).value_or(array->gpu) != array->gpu) {
      return std::nullopt;
    }
  }
  return gpu;
}

}  // namespace

bool CupyCall::read_arguments(const PyKernel& owner, nb::handle positional) {
  const std::vector<Parameter>& parameters = owner.parameters();
  const auto values = nb::borrow<nb::tuple>(positional);
  if (values.size() != parameters.size()) {
    return false;
  }
  given_.resize(values.size());
  wrapped_.resize(values.size());
  arguments_.resize(values.size(), Argument(0));
  size_t index = 0;
  for (const nb::handle value : values) {
    const Subject subject = {operation, parameters[index].name, owner.name()};
    const bool is_plain =
        PyFloat_CheckExact(value.ptr()) || PyLong_Check(value.ptr());
    if (const auto number =
            is_plain ? number_from(value, subject) : std::nullopt) {
      given_[index] = wrapped_[index] = std::nullopt;
      arguments_[index] = *number;
    } else {
      // Whether it fits a padded type or a texture depends on its shape, which
      // is not read.
      const Parameter& parameter = parameters[index];
      const bool has_layout =
          parameter.dtype ? parameter.components == 3
                          : parameter.element_size_bytes > 1 ||
                                detail::is_resource(owner.first(), index);
      given_[index] =
          has_layout ? std::nullopt : import_dense_cupy(value, subject);
      if (!given_[index]) {
        return false;
      }
    }
    ++index;
  }
  return true;
}

CupyCall::Place& CupyCall::place_on(PyKernel& owner, int gpu) {
  if (!place_ || place_->gpu != gpu) {
    const Device device = device_for(gpu, owner.host_device());
    place_ = {gpu, device, owner.on(device), device.wrap_stream(nullptr)};
  }
  Place& place = *place_;
  void* stream = cupy_stream(gpu);
  if (place.stream.native_handle() != stream) {
    place.stream = place.device.wrap_stream(stream);
  }
  return place;
}

bool CupyCall::launch(PyKernel& owner, nb::handle positional,
                      nb::handle keywords) {
  if (!keywords.is_valid() || !read_arguments(owner, positional)) {
    return false;
  }
  const std::optional<int> gpu = gpu_of(given_);
  const std::optional<Grid> grid = gpu ? grid_of(keywords) : std::nullopt;
  if (!gpu || !grid) {
    return false;
  }
  const Place& place = place_on(owner, *gpu);
  for (size_t index = 0; index < given_.size(); ++index) {
    const std::optional<DenseArray>& array = given_[index];
    if (array && array != wrapped_[index]) {
      arguments_[index] = place.device.wrap(
          {.data = array->data, .shape = {array->size}, .dtype = array->dtype});
      wrapped_[index] = array;
    }
  }
  const auto plan = owner.plan(place.kernel, *grid);
  without_gil([&] { place.kernel.launch(*plan, arguments_, place.stream); });
  if (plan->total_threads != 0) {
    owner.count_launch();
  }
  return true;
}

}  // namespace metalloid::python
