#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "kernel.h"
#include "metalloid/detail/identity.h"
#include "metalloid/detail/writes.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

Constants constants_from(nb::handle given) {
  Constants constants;
  if (given.is_none()) {
    return constants;
  }
  if (!nb::hasattr(given, "items")) {
    Subject{"compile", "constants"}.refuse(
        "is a " + type_name_of(given) +
        ". Give a dict from name or index to value.");
  }
  for (const nb::handle item : given.attr("items")()) {
    const std::string name = nb::str(nb::object(item[0])).c_str();
    constants[name] = numbers_from(nb::object(item[1]), {"compile", name});
  }
  return constants;
}

Math math_from(const std::string& name) {
  if (name != "safe" && name != "relaxed" && name != "fast") {
    Subject{"compile", "math"}.refuse("is '" + name +
                                      "'. Give 'safe', 'relaxed' or 'fast'.");
  }
  return name == "safe" ? Math::safe
                        : (name == "fast" ? Math::fast : Math::relaxed);
}

std::string string_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

nb::object python_side() { return nb::module_::import_("metalloid._kernels"); }

/// With no text, the source is read from the named file.
nb::object make_library(nb::handle text, const nb::bytes& file_name,
                        nb::handle device,
                        const std::vector<nb::bytes>& include_dirs,
                        std::map<std::string, std::string> defines,
                        nb::handle constants, const std::string& math,
                        bool unchecked) {
  CompileOptions options = {.defines = std::move(defines),
                            .constants = constants_from(constants),
                            .math = math_from(math),
                            .file_name = string_of(file_name),
                            .unchecked = unchecked};
  for (const nb::bytes& folder : include_dirs) {
    options.include_dirs.push_back(string_of(folder));
  }
  const Device host_device = device_from(device);
  const bool is_file = text.is_none();
  const std::string code = is_file ? "" : string_of(nb::cast<nb::bytes>(text));
  const Source source = without_gil([&] {
    return is_file ? Source::from_file(options.file_name, options)
                   : Source::from_text(code, options);
  });
  nb::object library = nb::cast(new PyLibrary(source, host_device),
                                nb::rv_policy::take_ownership);
  python_side().attr("enrol_library")(library);
  return library;
}

void enrol(nb::handle object) {
  const Kernel& kernel = nb::cast<PyKernel&>(object).first();
  nb::list written;
  for (size_t index = 0; index < kernel.parameters().size(); ++index) {
    written.append(detail::may_write(kernel, index));
  }
  python_side().attr("enrol")(object, detail::identity_of(kernel), written);
}

nb::object kernel_of(PyLibrary& library, const nb::str& name,
                     nb::handle constants) {
  if (constants.is_none() && library.kernels.contains(name)) {
    return library.kernels[name];
  }
  nb::object kernel =
      nb::cast(new PyKernel(library, name.c_str(), constants_from(constants)),
               nb::rv_policy::take_ownership);
  enrol(kernel);
  if (constants.is_none()) {
    library.kernels[name] = kernel;
  }
  return kernel;
}

}  // namespace

void bind_library(nb::module_& module) {
  nb::class_<PyLibrary>(
      module, "Library",
      "The kernels of one source. Each is compiled when first asked for.",
      nb::dynamic_attr(), nb::is_weak_referenceable())
      .def_prop_ro(
          "names", [](const PyLibrary& self) { return self.source.names(); },
          "Kernel names and host_names, in source order.")
      .def_prop_ro(
          "device",
          [](const PyLibrary& self) { return Device(self.host_device); },
          "Where launches on host arrays run.")
      .def("kernel", kernel_of, "name"_a, "constants"_a = nb::none(),
           "The kernel, with function constants that add to the library's.")
      .def("__iter__",
           [](const PyLibrary& self) {
             return nb::iter(nb::cast(self.source.names()));
           })
      .def("__contains__",
           [](const PyLibrary& self, const std::string& name) {
             const auto& names = self.source.names();
             return std::find(names.begin(), names.end(), name) != names.end();
           })
      .def("__repr__", [](const PyLibrary& self) {
        return nb::str("<metalloid.Library {}>")
            .format(describe(nb::cast(self.source.names())));
      });
  // torch.compile can follow only Python.
  nb::type<PyLibrary>().attr("__getitem__") = python_side().attr("look_up");
  module.def("make_library", make_library, "text"_a.none(), "file_name"_a,
             "device"_a.none(), "include_dirs"_a, "defines"_a,
             "constants"_a.none(), "math"_a, "unchecked"_a);
}

}  // namespace metalloid::python
