#include "metalloid/detail/export.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "kernel.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

}  // namespace

void bind_export(nb::module_& module) {
  using Launch = detail::ExportedLaunch;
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
         std::optional<int> architecture,
         const std::vector<uint64_t>& sizes_bytes) {
        return without_gil([&] {
          return detail::export_launch(kernel.first(), plan,
                                       {may_alias, architecture, sizes_bytes});
        });
      },
      "kernel"_a, "plan"_a, nb::kw_only(), "may_alias"_a = false,
      "architecture"_a = nb::none(), "sizes_bytes"_a = std::vector<uint64_t>());
  module.def(
      "compile_cubin",
      [](const PyLibrary& library, const std::string& name, int architecture) {
        const std::string cubin = without_gil(
            [&] { return library.source.compile_cubin(name, architecture); });
        return nb::bytes(cubin.data(), cubin.size());
      },
      "library"_a, "name"_a, "architecture"_a);
}

}  // namespace metalloid::python
