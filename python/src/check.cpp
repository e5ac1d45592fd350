#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "launch_request.h"

#include "metalloid/check_summary.h"
#include "metalloid/detail/check_scope.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

constexpr const char* check_doc =
    R"(Runs the launch on the CPU, and reports races and other faults.

It takes a launch's arguments and keywords, and leaves the arrays unchanged.
outputs= names the buffers that the kernel must write whole. waive= lists
findings to leave out: "kind", "kind:line" or "kind:buffer". timeout= is the
most seconds that one group may take. A launch of more than max_threads= is
sampled.)";

std::vector<std::string> pop_waivers(const nb::kwargs& keywords) {
  const nb::object given = pop_keyword(keywords, "waive");
  std::vector<std::string> waivers;
  if (nb::isinstance<nb::str>(given)) {
    waivers.emplace_back(text_of(given));
  } else if (!given.is_none() && !nb::try_cast(given, waivers)) {
    Subject{"check", "waive"}.refuse("is " + describe(given) +
                                     ". Give a list of str.");
  }
  return waivers;
}

CheckOptions pop_options(const PyKernel& kernel, const nb::kwargs& keywords) {
  CheckOptions options = {.outputs = pop_outputs(kernel, keywords, "check"),
                          .waive = pop_waivers(keywords)};
  const nb::object timeout = pop_keyword(keywords, "timeout");
  if (!timeout.is_none() && !nb::try_cast(timeout, options.timeout_seconds)) {
    Subject{"check", "timeout"}.refuse("is " + describe(timeout) +
                                       ". Give a number of seconds.");
  }
  const nb::object max_threads = pop_keyword(keywords, "max_threads");
  if (!max_threads.is_none()) {
    options.max_threads = count_from(max_threads, {"check", "max_threads"});
  }
  return options;
}

template <bool is_lenient>
CheckReport check(PyKernel& kernel, const nb::args& positional,
                  const nb::kwargs& keywords) {
  const CheckOptions options = pop_options(kernel, keywords);
  LaunchRequest request(kernel, positional, keywords, "check", is_lenient);
  const Plan& plan = request.plan();
  Placement& placement = request.placement();
  CheckReport report;
  placement.run([&] {
    report = request.kernel().check(plan, request.arguments(), options,
                                    placement.stream());
  });
  detail::report_misfits(request.misfits(), options, report);
  return report;
}

template <class T>
std::optional<T> unless_empty(const T& value) {
  return value == T() ? std::nullopt : std::optional(value);
}

template <auto field>
auto optional_field(const Finding& finding) {
  return unless_empty(finding.*field);
}

nb::list ranges_of(const Finding& finding) {
  nb::list ranges;
  for (const ElementRange& range : finding.ranges) {
    ranges.append(nb::make_tuple(range.first, range.last));
  }
  return ranges;
}

nb::list threads_of(const Finding& finding) {
  nb::list threads;
  for (const Size3& thread : finding.threads) {
    threads.append(as_tuple(thread));
  }
  return threads;
}

void bind_finding(nb::module_& module) {
  nb::class_<Finding>(module, "Finding", "One fault, with its repeats.")
      .def_prop_ro("kind",
                   [](const Finding& self) { return name_of(self.kind); })
      .def_prop_ro("severity",
                   [](const Finding& self) { return name_of(self.severity); })
      .def_prop_ro("file", optional_field<&Finding::file>)
      .def_prop_ro("line", optional_field<&Finding::line>)
      .def_prop_ro("other_line", optional_field<&Finding::other_line>,
                   "The earlier access of a race.")
      .def_prop_ro("buffer", optional_field<&Finding::buffer>)
      .def_ro("element", &Finding::element)
      .def_prop_ro("ranges", ranges_of, "Pairs of a first and a last element.")
      .def_prop_ro("threads", threads_of, "Positions in the grid.")
      .def_ro("count", &Finding::count)
      .def_ro("message", &Finding::message)
      .def_prop_ro("id", &Finding::id, "What waive= takes to leave it out.")
      .def("__repr__", [](const Finding& self) { return self.message; });
}

void bind_summary(nb::module_& module) {
  nb::class_<CheckSummary>(module, "CheckSummary",
                           "The checks of many launches.")
      .def("__init__",
           [](CheckSummary* self, const std::vector<std::string>& texts) {
             CheckSummary all;
             for (const std::string& text : texts) {
               all.merge(check_summary_from_json(text));
             }
             new (self) CheckSummary(std::move(all));
           })
      .def_prop_ro("ok", &CheckSummary::ok)
      .def_ro("launches", &CheckSummary::launches)
      .def_ro("partial_launches", &CheckSummary::partial_launches)
      .def("sarif", to_sarif)
      .def("__str__", [](const CheckSummary& self) { return to_string(self); });
  module.def("take_check_summary",
             [] { return to_json(take_check_summary()); });
  module.def("set_check_goes_on", set_check_goes_on);
  module.def("check_goes_on", check_goes_on);
  module.def("shortened", shortened_name);
}

}  // namespace

void bind_check(nb::module_& module) {
  bind_summary(module);
  bind_finding(module);
  nb::class_<CheckReport>(module, "CheckReport", "What Kernel.check found.")
      .def_prop_ro("ok", &CheckReport::ok, "False only if there is an error.")
      .def_ro("kernel", &CheckReport::kernel)
      .def_ro("findings", &CheckReport::findings)
      .def_ro("waived", &CheckReport::waived)
      .def_ro("notes", &CheckReport::notes, "What was left unchecked, and why.")
      .def_ro("sampled", &CheckReport::is_sampled)
      .def_ro("groups_checked", &CheckReport::groups_checked)
      .def_ro("total_groups", &CheckReport::total_groups)
      .def("__bool__", &CheckReport::ok)
      .def("__repr__", [](const CheckReport& self) { return to_string(self); });
  bound_class<PyKernel>()
      .def("check", check<false>, check_doc)
      .def("_check_leniently", check<true>);

  module.def("set_check_every_launch", set_check_every_launch, "is_on"_a,
             "Checks each launch first, as METALLOID_CHECK=1 does. An error in "
             "a kernel is then a CheckError.");
  module.def("checks_every_launch", checks_every_launch);
  module.def("call_with_outputs",
             [](std::vector<std::string> outputs, const nb::callable& launch) {
               const detail::CheckScope scope({.outputs = std::move(outputs)});
               launch();
             });
  module.def("profiles", profile_names, "The names of the built-in profiles.");
}

}  // namespace metalloid::python
