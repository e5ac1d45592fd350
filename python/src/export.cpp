#include "metalloid/export.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "kernel.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

void bind_export(nb::module_& module) {
  using Launch = ExportedLaunch;
  nb::class_<Launch>(module, "ExportedLaunch")
      .def_ro("symbol", &Launch::symbol)
      .def_ro("scalars", &Launch::scalars)
      .def_prop_ro("cubin",
                   [](const Launch& self) {
                     return nb::bytes(self.cubin.data(), self.cubin.size());
                   })
      .def_prop_ro("threads",
                   [](const Launch& self) { return as_tuple(self.threads); })
      .def_prop_ro("block_size", [](const Launch& self) {
        return as_tuple(self.block_size);
      });
  module.def(
      "export_launch",
      [](const PyKernel& kernel, const Plan& plan, bool may_alias,
         std::optional<int> architecture) {
        return without_gil([&] {
          return export_launch(kernel.first(), plan, {may_alias, architecture});
        });
      },
      "kernel"_a, "plan"_a, nb::kw_only(), "may_alias"_a = false,
      "architecture"_a = nb::none());
}

const Registration registration(bind_export);

}  // namespace
}  // namespace metalloid::python
