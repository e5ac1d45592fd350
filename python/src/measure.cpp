#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "launch_request.h"

namespace metalloid::python {
namespace {

constexpr const char* tune_doc =
    R"(Finds the fastest group size for this launch, and keeps it for later ones.

It takes the arguments of a launch, and works on copies of them. A size that
changes the result is rejected. A kernel that can tell sizes apart needs
group_size="auto". outputs= names the buffers that must be written whole. rtol=
and atol= let floats differ. progress= is False, or a function of (candidate,
done, total); by default each candidate is a line on standard error.)";

constexpr const char* bench_doc =
    R"(Verifies this launch, then times it.

It takes the arguments of a launch, and works on copies of them. outputs= names
the buffers that must be written whole, and reference= maps buffers' names to
the arrays that they must hold afterwards, within rtol= and atol=. A launch that
fails either raises CheckError. seconds= is about how long to go on timing.)";

std::optional<double> pop_amount(const nb::kwargs& keywords, const char* name,
                                 std::string_view operation) {
  const Subject subject = {operation, name};
  const nb::object given = pop_keyword(keywords, name);
  if (given.is_none()) {
    return std::nullopt;
  }
  const std::optional<Number> number = number_from(given, subject);
  if (!number) {
    subject.refuse("is a " + type_name_of(given) + ". Give a number.");
  }
  return std::visit([](auto value) { return static_cast<double>(value); },
                    number->value);
}

ResultTolerance pop_tolerance(const nb::kwargs& keywords,
                              std::string_view operation) {
  return {pop_amount(keywords, "rtol", operation),
          pop_amount(keywords, "atol", operation)};
}

void show_progress(nb::handle progress, const TuneCandidate& candidate,
                   uint64_t done, uint64_t total) {
  const nb::gil_scoped_acquire acquire;
  if (PyCallable_Check(progress.ptr()) != 0) {
    progress(TuneCandidate(candidate), done, total);
  } else if (progress.is_none() || nb::bool_(progress)) {
    const std::string line = "[" + std::to_string(done) + "/" +
                             std::to_string(total) + "] " +
                             to_string(candidate);
    PySys_FormatStderr("%s\n", line.c_str());
  }
}

/// A copy on the host, since a reference may be anywhere.
Array reference_from(nb::handle array) {
  std::vector<ImportedArray> imported;
  imported.push_back(require_array(array, {"bench", "reference"}));
  const Device cpu = Device::open("cpu");
  Placement placement(std::move(imported), cpu);
  const Array given = placement.bind(0, /*is_written=*/false);
  const Array copy = cpu.empty({given.size()}, given.dtype());
  placement.run([&] {
    placement.stream().wait();
    given.read({static_cast<std::byte*>(copy.data()), copy.size_bytes()});
  });
  return copy;
}

std::map<std::string, Array> pop_references(const nb::kwargs& keywords) {
  const Subject subject = {"bench", "reference"};
  const nb::object given = pop_keyword(keywords, "reference");
  std::map<std::string, Array> references;
  if (nb::isinstance<nb::dict>(given)) {
    for (const auto [name, array] : nb::borrow<nb::dict>(given)) {
      references.emplace(buffer_name_from(name, subject),
                         reference_from(array));
    }
  } else if (!given.is_none()) {
    subject.refuse("is a " + type_name_of(given) +
                   ". Give a dict from a buffer's name to an array.");
  }
  return references;
}

/// Measuring uses the default stream, so the arrays' own has to finish first.
template <class Work>
void run_when_ready(LaunchRequest& request, const Work& work) {
  Placement& placement = request.placement();
  placement.run([&] {
    placement.stream().wait();
    work();
  });
}

TuneResult tune(PyKernel& kernel, const nb::args& positional,
                const nb::kwargs& keywords) {
  const nb::object progress = pop_keyword(keywords, "progress");
  TuneOptions options = {
      .outputs = pop_outputs(kernel, keywords, "tune"),
      .tolerance = pop_tolerance(keywords, "tune"),
      .progress = [&](auto&&... step) { show_progress(progress, step...); }};
  LaunchRequest request(kernel, positional, keywords, "tune");
  options.allows_any_group_size = request.grid().takes_any_size;
  const Plan& plan = request.plan();
  TuneResult result;
  run_when_ready(request, [&] {
    result = request.kernel().tune(plan, request.arguments(), options);
  });
  PyKernel::forget_plans();
  return result;
}

BenchResult bench(PyKernel& kernel, const nb::args& positional,
                  const nb::kwargs& keywords) {
  BenchOptions options = {.outputs = pop_outputs(kernel, keywords, "bench"),
                          .reference = pop_references(keywords),
                          .tolerance = pop_tolerance(keywords, "bench")};
  options.seconds =
      pop_amount(keywords, "seconds", "bench").value_or(options.seconds);
  LaunchRequest request(kernel, positional, keywords, "bench");
  const Plan& plan = request.plan();
  BenchResult result;
  run_when_ready(request, [&] {
    result = request.kernel().bench(plan, request.arguments(), options);
  });
  return result;
}

template <class T>
std::string describe_result(const T& result) {
  return to_string(result);
}

void bind_tune_result(nb::module_& module) {
  nb::class_<TuneCandidate>(module, "TuneCandidate", "A size that was tried.")
      .def_prop_ro(
          "group_size",
          [](const TuneCandidate& self) { return as_tuple(self.group_size); })
      .def_ro("seconds", &TuneCandidate::seconds, "None if it was rejected.")
      .def_ro("rejection", &TuneCandidate::rejection)
      .def("__repr__", describe_result<TuneCandidate>);

  nb::class_<TuneResult>(module, "TuneResult", "What Kernel.tune found.")
      .def_ro("plan", &TuneResult::plan)
      .def_prop_ro(
          "group_size",
          [](const TuneResult& self) { return as_tuple(self.plan.group_size); })
      .def_ro("seconds", &TuneResult::seconds)
      .def_prop_ro("initial_group_size",
                   [](const TuneResult& self) {
                     return as_tuple(self.initial_group_size);
                   })
      .def_ro("initial_seconds", &TuneResult::initial_seconds)
      .def_ro("candidates", &TuneResult::candidates)
      .def_ro("storage_problem", &TuneResult::storage_problem,
              "Why only this process will use the winner, or an empty string.")
      .def("__repr__", describe_result<TuneResult>);
}

void bind_bench_result(nb::module_& module) {
  nb::class_<BenchBuffer>(module, "BenchBuffer",
                          "What one launch did to a writable buffer.")
      .def_ro("name", &BenchBuffer::name)
      .def_ro("elements", &BenchBuffer::elements)
      .def_ro("elements_written", &BenchBuffer::elements_written)
      .def_ro("is_output", &BenchBuffer::is_output)
      .def_ro("matches_reference", &BenchBuffer::matches_reference);

  nb::class_<BenchResult>(module, "BenchResult", "What Kernel.bench measured.")
      .def_ro("plan", &BenchResult::plan)
      .def_prop_ro(
          "threads_run",
          [](const BenchResult& self) { return self.plan.total_threads; })
      .def_ro("buffers", &BenchResult::buffers)
      .def_ro("samples", &BenchResult::samples)
      .def_ro("median_seconds", &BenchResult::median_seconds)
      .def_ro("min_seconds", &BenchResult::min_seconds)
      .def_ro("spread", &BenchResult::spread)
      .def_ro("bytes_moved", &BenchResult::bytes_moved)
      .def_ro("bytes_per_second", &BenchResult::bytes_per_second)
      .def_ro("copy_bytes_per_second", &BenchResult::copy_bytes_per_second)
      .def("__repr__", describe_result<BenchResult>);
}

}  // namespace

void bind_measuring(nb::module_& module) {
  bind_tune_result(module);
  bind_bench_result(module);
  bound_class<PyKernel>()
      .def("tune", tune, tune_doc)
      .def("bench", bench, bench_doc);
}

}  // namespace metalloid::python
