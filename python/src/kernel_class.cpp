#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "launch_request.h"
#include "recording.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

constexpr const char* kernel_doc =
    R"(One entry point of a Library. A call launches it where its arrays live.

Give one argument for each buffer parameter, by position or name, and the grid
as threads= or as groups= with group_size=: each an int or up to three.
group_size="auto" says that any size will do. threadgroup_memory= maps the index
of each [[threadgroup(n)]] parameter to its bytes. partial_group=True confirms a
grid that is smaller than one group.

On CUDA arrays the launch is queued on the framework's current stream. Host
arrays hold their results when the call returns.)";

/// Compiles all that a lenient launch would, as recording it does.
void compile_launch(PyKernel& kernel, const nb::args& positional,
                    const nb::kwargs& keywords) {
  LaunchRequest request(kernel, positional, keywords, "launch", true);
  const Plan& plan = request.plan();
  without_gil([&] {
    return Sequence(request.placement().device())
        .add(request.kernel(), plan, request.arguments());
  });
}

template <bool is_lenient>
void launch(PyKernel& kernel, const nb::args& positional,
            const nb::kwargs& keywords) {
  Recorders recorders;
  for (const nb::handle value : positional) {
    recorders.see(value);
  }
  for (const auto [key, value] : keywords) {
    recorders.see(value);
  }
  if (const nb::object framework = recorders.chosen(); framework.is_valid()) {
    framework.attr("launch")(nb::find(kernel), positional, keywords,
                             is_lenient);
  } else {
    LaunchRequest(kernel, positional, keywords, "launch", is_lenient).launch();
  }
}

/// The type's own slot, since a bound __call__ would copy the arguments twice.
PyObject* call(PyObject* self, PyObject* positional, PyObject* keywords) {
  try {
    auto& kernel = nb::cast<PyKernel&>(nb::handle(self));
    if (!kernel.launch_on_cupy(positional, keywords)) {
      launch<false>(kernel, nb::borrow<nb::args>(positional),
                    keywords != nullptr ? nb::borrow<nb::kwargs>(keywords)
                                        : nb::steal<nb::kwargs>(PyDict_New()));
    }
    return nb::none().release().ptr();
  } catch (...) {
    // Only a bound function turns C++'s exceptions into Python's.
    const auto rethrow = nb::cpp_function([] { throw; });
    return PyObject_CallNoArgs(rethrow.ptr());
  }
}

template <bool is_lenient>
Plan plan_of(PyKernel& kernel, const nb::kwargs& keywords) {
  GridReader reader("plan");
  for (const auto [key, value] : keywords) {
    if (!reader.read(text_of(key), value)) {
      Subject{"plan", text_of(key)}.refuse(
          "does not exist. Use threads, groups, group_size, threadgroup_memory "
          "or partial_group.");
    }
  }
  return *kernel.plan(kernel.first(), reader.finish(), is_lenient);
}

template <Size3 Plan::* size>
nb::tuple size_in(const Plan& plan) {
  return as_tuple(plan.*size);
}

void bind_plan(nb::module_& module) {
  nb::class_<Plan>(module, "Plan", "How a launch will run.")
      .def_prop_ro("threads", size_in<&Plan::threads>)
      .def_prop_ro("groups", size_in<&Plan::groups>)
      .def_prop_ro("group_size", size_in<&Plan::group_size>)
      .def_ro("total_threads", &Plan::total_threads)
      .def_ro("threadgroup_memory", &Plan::threadgroup_memory)
      .def_ro("method", &Plan::method,
              "On the CPU, which way the kernel runs and why.")
      .def_prop_ro("slices", &Plan::slice_count,
                   "The dispatches: 0 for an empty grid, 1 for one that fits.")
      .def("__repr__", [](const Plan& plan) { return to_string(plan); });
}

void bind_parameter(nb::module_& module) {
  nb::class_<Parameter>(module, "Parameter", "A buffer parameter of a kernel.")
      .def_ro("name", &Parameter::name)
      .def_ro("declaration", &Parameter::declaration)
      .def_ro("index", &Parameter::index, "Its [[buffer(index)]].")
      .def_ro("is_writable", &Parameter::is_writable)
      .def_ro("is_reference", &Parameter::is_reference)
      .def_ro("components", &Parameter::components)
      .def_ro("element_size_bytes", &Parameter::element_size_bytes)
      .def_prop_ro(
          "dtype",
          [](const Parameter& self) {
            return self.dtype ? std::optional(name_of(*self.dtype))
                              : std::nullopt;
          },
          "The name of its scalar type; None for a struct or void.")
      .def("__repr__", [](const Parameter& self) {
        return "<Parameter " + self.declaration + ">";
      });
}

}  // namespace

void bind_kernel(nb::module_& module) {
  bind_plan(module);
  bind_parameter(module);

  nb::class_<PyKernel>(module, "Kernel", kernel_doc, nb::dynamic_attr(),
                       nb::is_weak_referenceable())
      .def("plan", plan_of<false>,
           "How a launch with these grid keywords would run on `device`.")
      .def("_launch", launch<false>)
      .def("_launch_leniently", launch<true>)
      .def("_run",
           [](PyKernel& self, const nb::tuple& positional,
              const nb::dict& keywords, bool is_lenient) {
             LaunchRequest(self, nb::borrow<nb::args>(positional),
                           nb::borrow<nb::kwargs>(keywords), "launch",
                           is_lenient)
                 .launch();
           })
      .def("_compile_launch", compile_launch)
      .def("_plan_leniently", plan_of<true>)
      .def("_count_launch", &PyKernel::count_launch)
      .def_prop_ro("name", &PyKernel::name)
      .def_prop_ro(
          "device", [](const PyKernel& self) { return self.first().device(); },
          "The device that the limits and plan() describe.")
      .def_prop_ro(
          "parameters",
          [](const PyKernel& self) { return as_tuple(self.parameters()); },
          "What a launch must be given, in order.")
      .def_prop_ro(
          "max_group_size",
          [](const PyKernel& self) { return self.first().max_group_size(); },
          "The most threads that one group can have.")
      .def_prop_ro(
          "static_threadgroup_memory_bytes",
          [](const PyKernel& self) {
            return self.first().static_threadgroup_memory_bytes();
          },
          "The threadgroup memory that the kernel itself declares.")
      .def_prop_ro(
          "needs_group_size",
          [](const PyKernel& self) { return self.first().needs_group_size(); },
          "Whether its results could depend on the group size.")
      .def("__repr__", [](const PyKernel& self) {
        return "<metalloid.Kernel " + self.name() + ">";
      });
  // torch.compile reads __call__, which it can follow only if that is Python.
  // Python itself calls through the slot.
  const nb::handle type = nb::type<PyKernel>();
  type.attr("__call__") =
      nb::module_::import_("metalloid._kernels").attr("call");
  reinterpret_cast<PyTypeObject*>(type.ptr())->tp_call = call;
}

}  // namespace metalloid::python
