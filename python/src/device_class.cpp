#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "values.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

std::optional<uint64_t> limit_from(nb::handle value, const char* name) {
  return value.is_none() ? std::nullopt
                         : std::optional(count_from(value, {"open", name}));
}

void open(Device* self, const std::optional<std::string>& name,
          const std::optional<std::filesystem::path>& profile,
          nb::handle max_group_size, nb::handle max_threads_per_axis) {
  const DeviceOptions options = {
      .max_group_size = limit_from(max_group_size, "max_group_size"),
      .max_threads_per_axis =
          limit_from(max_threads_per_axis, "max_threads_per_axis"),
      .profile = profile};
  new (self) Device(without_gil([&] {
    return name ? Device::open(*name, options) : Device::best(options);
  }));
}

nb::list device_names() {
  nb::list names;
  for (const DeviceInfo& info : without_gil(Device::available)) {
    names.append(info.name);
  }
  return names;
}

}  // namespace

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device", "A CPU or GPU, with its limits.")
      .def("__init__", open, "name"_a = nb::none(), nb::kw_only(),
           "profile"_a = nb::none(), "max_group_size"_a = nb::none(),
           "max_threads_per_axis"_a = nb::none(),
           "Opens \"cpu\", \"cuda\" or \"cuda:1\"; with no name, the best one. "
           "The keywords lower its limits, and never raise them. A profile is "
           "a name from profiles(), or a JSON file.")
      .def_prop_ro("name", &Device::name)
      .def_prop_ro(
          "description",
          [](const Device& self) { return self.info().description; },
          "The hardware's own name.")
      .def_prop_ro("memory_bytes",
                   [](const Device& self) { return self.info().memory_bytes; })
      .def_prop_ro(
          "compute_units",
          [](const Device& self) { return self.info().compute_units; },
          "CPU threads in use, or a GPU's multiprocessors.")
      .def_prop_ro(
          "max_group_size",
          [](const Device& self) { return self.limits().max_group_size; })
      .def_prop_ro("max_threadgroup_memory_bytes",
                   [](const Device& self) {
                     return self.limits().max_threadgroup_memory_bytes;
                   })
      .def(
          "__eq__",
          [](const Device& self, const Device& other) { return self == other; },
          nb::is_operator(), "Whether both are the same hardware.")
      .def("__hash__",
           [](const Device& self) { return nb::hash(nb::cast(self.name())); })
      .def("__repr__", [](const Device& self) {
        return "metalloid.Device('" + self.name() + "')";
      });
  module.def("devices", device_names,
             "The names of the devices that can be opened here, best first.");
  module.def("add_cuda_library_folder", add_cuda_library_folder);
}

}  // namespace metalloid::python
