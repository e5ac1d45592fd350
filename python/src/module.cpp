#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "bindings.h"
#include "cli/command_line.h"
#include "metalloid/detail/warnings.h"
#include "metalloid/version.h"
#include "textures.h"

namespace metalloid::python {
namespace {

int run_command_line(const std::vector<nb::bytes>& arguments) {
  std::vector<const char*> words = {"metalloid"};
  for (const nb::bytes& argument : arguments) {
    words.push_back(argument.c_str());
  }
  const nb::gil_scoped_release release;
  return cli::run_command_line(static_cast<int>(words.size()), words.data());
}

void bind_module(nb::module_& module) {
  // Clients keep kernels in globals, which Python need not free at exit.
  nb::set_leak_warnings(false);
  module.attr("version") = version();
  module.def("run_command_line", run_command_line);
  bind_errors(module);
  detail::set_warning_handler([](const std::string& message) {
    const nb::gil_scoped_acquire acquire;
    warn(message);
  });
  bind_device(module);
  bind_kernel(module);
  bind_library(module);
  // These add to the classes above.
  bind_array_functions(module);
  bind_buffer(module);
  bind_buffer_exporter(module);
  bind_check(module);
  bind_export(module);
  bind_launch_counts(module);
  bind_measuring(module);
  bind_operations(module);
  bind_recording(module);
  bind_repeated_calls(module);
  bind_sequence(module);
  bind_textures(module);
}

}  // namespace

}  // namespace metalloid::python

NB_MODULE(_core, module) { metalloid::python::bind_module(module); }
