// metalloid.Sequence.
#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "launch_request.h"
#include "metalloid/detail/writes.h"
#include "metalloid/texture.h"
#include "recording.h"

namespace metalloid::python {
namespace {

using namespace nb::literals;

constexpr const char* sequence_doc =
    R"(Launches that are checked once and replayed many times, in order.

On CUDA a replay is one graph, and on Metal one command buffer. The sequence
holds its arrays, which must keep their memory: change them in place. A replay
after one has moved is an ArgumentError.)";

/// An array whose framework can move its memory, and where that was.
class Watch {
 public:
  explicit Watch(const ImportedArray& array)
      : object_(array.object), subject_(array.subject), place_(of(array)) {}

  nb::handle object() const { return object_; }

  void require_unmoved() const {
    if (of(require_array(object_, subject_)) != place_) {
      subject_.refuse(
          "no longer has the memory that was recorded. Change arrays in place, "
          "or record the sequence again.");
    }
  }

 private:
  using Place = std::tuple<const void*, size_t, const void*, size_t, DType>;

  static Place of(const ImportedArray& array) {
    const std::span<std::byte> reach = reach_of(array.memory);
    const std::span<std::byte> storage = storage_of(array);
    return {reach.data(), reach.size(), storage.data(), storage.size(),
            array.memory.dtype};
  }

  nb::object object_;
  Subject subject_;
  Place place_;
};

/// Numbers, or the bytes of a struct, as a launch would take them.
Argument value_from(nb::handle value, const Subject& subject) {
  if (const auto number = number_from(value, subject)) {
    return *number;
  }
  if (nb::isinstance<Sampler>(value)) {
    return nb::cast<const Sampler&>(value);
  }
  const std::optional<ImportedArray> array = import_array(value, subject);
  if (!array) {
    return numbers_from(value, subject);
  }
  if (!PyBytes_CheckExact(value.ptr()) &&
      (!array->is_record || array->gpu != ImportedArray::host)) {
    subject.refuse(
        "is given an array, but only numbers and bytes can change. Write to "
        "the array in place, or record another sequence.");
  }
  return bytes_from(*array);
}

std::vector<Change> changes_from(const nb::kwargs& values,
                                 std::optional<size_t> launch) {
  std::vector<Change> changes;
  for (const auto [key, value] : values) {
    const std::string_view name = text_of(key);
    changes.push_back(
        {std::string(name), value_from(value, {"replay", name}), launch});
  }
  return changes;
}

/// It relies on the GIL, and releases it for each call of its Sequence, whose
/// lock a replay may hold while it asks for the GIL to check for signals.
class PySequence {
 public:
  size_t size() const { return launches_.size(); }

  size_t add(nb::handle kernel, const nb::args& positional,
             const nb::kwargs& keywords) {
    if (!nb::isinstance<PyKernel>(kernel)) {
      Subject{"record", "kernel"}.refuse("is a " + type_name_of(kernel) +
                                         ". Give a Kernel: library[name].");
    }
    auto& owner = nb::cast<PyKernel&>(kernel);
    auto request = std::make_shared<LaunchRequest>(
        owner, positional, keywords, "record", false, HostArrays::lent);
    const std::vector<std::pair<ImportedArray, bool>> arrays =
        arrays_of(owner, *request, positional, keywords);
    const Plan& plan = request->plan();
    Sequence sequence =
        sequence_ ? *sequence_ : Sequence(request->placement().device());
    const auto record = [&] {
      return sequence.add(request->kernel(), plan, request->arguments());
    };
    // The GIL is kept for the first, so that two threads cannot both be first.
    const size_t place = sequence_ ? without_gil(record) : record();
    sequence_ = sequence;
    launches_.push_back({nb::borrow(kernel),
                         plan.total_threads != 0 ? &owner : nullptr,
                         std::move(request), positional, keywords});
    for (const auto& [array, is_written] : arrays) {
      hold(array, is_written);
    }
    return place;
  }

  void set(nb::handle launch, const nb::kwargs& values) {
    const std::vector<Change> changes =
        changes_from(values, count_from(launch, {"replay", "launch"}));
    check_records(values, changes);
    Sequence sequence = current();
    without_gil([&] { sequence.set(changes); });
  }

  void replay(const nb::kwargs& values) {
    const std::vector<Change> changes = changes_from(values, std::nullopt);
    check_records(values, changes);
    Recorders recorders;
    for (const Watch& watch : watches_) {
      recorders.see(watch.object());
    }
    const nb::object framework = recorders.chosen();
    if (!framework.is_valid()) {
      return run(changes);
    }
    nb::list calls;
    for (const Launch& launch : launches_) {
      calls.append(
          nb::make_tuple(launch.kernel, launch.positional, launch.keywords));
    }
    framework.attr("replay")(calls, nb::cpp_function([&] { run(changes); }));
  }

 private:
  void run(const std::vector<Change>& changes) {
    for (const Watch& watch : watches_) {
      watch.require_unmoved();
    }
    std::vector<ImportedArray> arrays;
    arrays.reserve(witnesses_.size());
    for (const nb::object& array : witnesses_) {
      arrays.push_back(require_array(array, {"replay", "array"}));
    }
    Sequence sequence = current();
    Placement placement(std::move(arrays), sequence.device());
    if (!written_tensors_.empty()) {
      bump_versions(written_tensors_);
    }
    placement.run([&] { sequence.replay(changes, placement.stream()); });
    for (const Launch& launch : launches_) {
      if (launch.counted != nullptr) {
        launch.counted->count_launch();
      }
    }
  }

  struct Launch {
    nb::object kernel;

    /// Null for an empty grid.
    PyKernel* counted;

    /// Holds the arrays.
    std::shared_ptr<LaunchRequest> request;
    nb::object positional;
    nb::object keywords;
  };

  Sequence current() const {
    return sequence_ ? *sequence_ : Sequence(Device::open("cpu"));
  }

  void check_records(const nb::kwargs& values,
                     const std::vector<Change>& changes) const {
    for (const Change& change : changes) {
      if (!std::holds_alternative<Bytes>(change.value.value)) {
        continue;
      }
      const nb::object value = values[change.parameter.c_str()];
      if (nb::isinstance<Sampler>(value)) {
        continue;
      }
      const ImportedArray array =
          require_array(value, {"replay", change.parameter});
      for (size_t place = 0; place < launches_.size(); ++place) {
        auto& kernel = nb::cast<PyKernel&>(launches_[place].kernel);
        const auto& all = kernel.parameters();
        const auto found =
            std::ranges::find(all, change.parameter, &Parameter::name);
        if (found == all.end() || change.launch.value_or(place) != place) {
          continue;
        }
        if (const auto misfit =
                record_misfit(kernel, found - all.begin(), value, array)) {
          misfit->refuse();
        }
      }
    }
  }

  /// Those that the launch uses in place, and whether it writes each.
  static std::vector<std::pair<ImportedArray, bool>> arrays_of(
      const PyKernel& kernel, const LaunchRequest& request,
      const nb::args& positional, const nb::kwargs& keywords) {
    std::vector<std::pair<ImportedArray, bool>> arrays;
    for (size_t index = 0; index < kernel.parameters().size(); ++index) {
      const auto& argument = request.arguments()[index].value;
      if (!std::holds_alternative<Array>(argument) &&
          !std::holds_alternative<Strided>(argument)) {
        continue;
      }
      const std::string& name = kernel.parameters()[index].name;
      const nb::object value = index < positional.size()
                                   ? nb::object(positional[index])
                                   : nb::object(keywords[name.c_str()]);
      const nb::object view = array_of_strided(value);
      ImportedArray array = require_array(view.is_valid() ? view : value,
                                          {"replay", name, kernel.name()});
      if (array.framework == Framework::mlx) {
        Subject{"record", name, kernel.name()}.refuse(
            "is an array of MLX's, whose memory moves when it is assigned to. "
            "Record NumPy's, PyTorch's or CuPy's arrays.");
      }
      arrays.emplace_back(std::move(array),
                          detail::may_write(kernel.first(), index));
    }
    return arrays;
  }

  void hold(const ImportedArray& array, bool is_written) {
    const nb::handle object = array.object;
    const auto is_it = [&](nb::handle other) { return other.is(object); };
    if (array.gpu != ImportedArray::host &&
        std::ranges::none_of(witnesses_, [&](const nb::object& known) {
          return known.type().is(object.type());
        })) {
      witnesses_.push_back(array.object);
    }
    // The others' memory is pinned by the export that the launch holds.
    const bool is_torch = array.framework == Framework::torch;
    if ((is_torch || array.framework == Framework::numpy) &&
        std::ranges::none_of(watches_, is_it, &Watch::object)) {
      watches_.emplace_back(array);
    }
    if (is_torch && is_written) {
      written_tensors_.append(object);
    }
  }

  std::vector<Launch> launches_;

  /// One GPU array of each type, through which a replay finds its stream.
  std::vector<nb::object> witnesses_;

  /// A list, since another thread may add while a watch calls into Python.
  std::list<Watch> watches_;
  nb::list written_tensors_;

  /// On the device of its first launch.
  std::optional<Sequence> sequence_;
};

}  // namespace

void bind_sequence(nb::module_& module) {
  nb::class_<PySequence>(module, "Sequence", sequence_doc)
      .def(nb::init<>())
      .def("add", &PySequence::add,
           "add(kernel, *arguments, **grid) checks a call of the kernel and "
           "records it, without running it. Gives its place in the sequence.")
      .def("set", &PySequence::set,
           "set(launch, **values) changes numbers or bytes of the one launch "
           "at that place, for all later replays.")
      .def("replay", &PySequence::replay,
           "replay(**values) runs every launch. Each keyword first changes the "
           "parameter of that name in all launches that have it, for good.")
      .def("__len__", &PySequence::size);
}

}  // namespace metalloid::python
