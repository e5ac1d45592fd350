// Calls of a metal_kernel that differ from an earlier one only in the contents
// of their inputs. They skip all that Python worked out for that one.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <unordered_map>

#include "launch_request.h"
#include "recording.h"

namespace metalloid::python {
namespace {

/// All that decides how a call is compiled and launched, as bytes.
class CallKey {
 public:
  /// False for a call that is unusual, is checked, or has a recorder.
  bool read(nb::handle inputs, nb::handle settings) {
    if (checks_every_launch() || !is_list(inputs)) {
      return false;
    }
    Recorders recorders;
    for (const nb::handle value : items_of(inputs)) {
      recorders.see(value);
    }
    bytes.reserve(usual_bytes);
    if (recorders.chosen().is_valid() || !add_setting(settings, 0)) {
      return false;
    }
    // Importing an array may run code that changes the caller's list.
    values.reserve(items_of(inputs).size() + usual_outputs);
    for (const nb::handle value : items_of(inputs)) {
      values.push_back(nb::borrow(value));
    }
    arrays.reserve(values.capacity());
    try {
      if (!std::ranges::all_of(values,
                               [&](nb::handle x) { return add_input(x); })) {
        return false;
      }
    } catch (const ArgumentError&) {
      // Python converts such an input, or refuses it by its own name.
      return false;
    }
    const char* device = std::getenv("METALLOID_DEVICE");
    bytes += device != nullptr ? device : "";
    return true;
  }

  std::string bytes;
  std::vector<nb::object> values;
  std::vector<ImportedArray> arrays;

  /// If set, it gets the objects whose addresses are in `bytes`.
  std::vector<nb::object>* addressed = nullptr;

 private:
  enum class Tag : uint8_t {
    boolean,
    integer,
    real,
    array,
    list,
    text,
    object
  };
  static constexpr size_t usual_bytes = 512;
  static constexpr size_t usual_outputs = 4;

  static bool is_list(nb::handle value) {
    return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
  }

  static std::span<PyObject*> items_of(nb::handle list) {
    return {PySequence_Fast_ITEMS(list.ptr()),
            static_cast<size_t>(PySequence_Fast_GET_SIZE(list.ptr()))};
  }

  /// Its type and layout count, but not its contents.
  bool add_input(nb::handle value) {
    if (PyBool_Check(value.ptr())) {
      return add(Tag::boolean);
    }
    if (PyFloat_CheckExact(value.ptr())) {
      return !(std::abs(PyFloat_AS_DOUBLE(value.ptr())) > FLT_MAX) &&
             add(Tag::real);
    }
    if (PyLong_CheckExact(value.ptr())) {
      int32_t small = 0;
      return nb::try_cast(value, small) && add(Tag::integer);
    }
    std::optional<ImportedArray> array =
        import_array(value, {"metal_kernel", "inputs"});
    if (!array || array->is_record) {
      return false;
    }
    const ForeignMemory& memory = arrays.emplace_back(std::move(*array)).memory;
    add(Tag::array, arrays.back().place(), memory.dtype, memory.shape.size(),
        memory.strides.size());
    add_all(memory.shape);
    add_all(memory.strides);
    const auto address = reinterpret_cast<uintptr_t>(memory.data);
    return add_object(value.type()) && address % size_bytes(memory.dtype) == 0;
  }

  /// Unlike Python's equality, it tells 1 from 1.0 and True.
  bool add_setting(nb::handle value, int depth) {
    constexpr int deepest = 3;
    if (value.is_none() || PyBool_Check(value.ptr())) {
      return add(Tag::boolean, value.ptr());
    }
    if (PyFloat_CheckExact(value.ptr())) {
      return add(Tag::real, PyFloat_AS_DOUBLE(value.ptr()));
    }
    if (PyLong_CheckExact(value.ptr())) {
      int64_t number = 0;
      return nb::try_cast(value, number) && add(Tag::integer, number);
    }
    if (PyUnicode_CheckExact(value.ptr())) {
      const std::string_view text = text_of(value);
      add(Tag::text, text.size());
      bytes += text;
      return true;
    }
    if (!is_list(value)) {
      const std::string_view type = Py_TYPE(value.ptr())->tp_name;
      const bool is_dtype = PyType_Check(value.ptr()) ||
                            type == "torch.dtype" || type.ends_with("DType");
      return is_dtype && add_object(value);
    }
    return depth != deepest && add(Tag::list, items_of(value).size()) &&
           std::ranges::all_of(items_of(value), [&](nb::handle item) {
             return add_setting(item, depth + 1);
           });
  }

  bool add_object(nb::handle object) {
    if (addressed != nullptr) {
      addressed->push_back(nb::borrow(object));
    }
    return add(Tag::object, object.ptr());
  }

  template <class... Fields>
  bool add(Fields... fields) {
    (bytes.append(reinterpret_cast<const char*>(&fields), sizeof(Fields)), ...);
    return true;
  }

  template <class Values>
  void add_all(const Values& numbers) {
    bytes.append(reinterpret_cast<const char*>(numbers.data()),
                 numbers.size() * sizeof(numbers[0]));
  }
};

/// metalloid._core.RepeatedCalls. It relies on the GIL.
class RepeatedCalls {
 public:
  /// The outputs. None, with nothing launched, if no such call was kept.
  nb::object run(nb::handle inputs, nb::handle settings) {
    CallKey key;
    const auto found = !kept_.empty() && key.read(inputs, settings)
                           ? kept_.find(key.bytes)
                           : kept_.end();
    if (found == kept_.end()) {
      return nb::none();
    }
    // Held, since another thread may clear the map while this one launches.
    const std::shared_ptr<const Launch> launch = found->second;
    const nb::object model = key.values[launch->model];
    for (const auto& [place, layout] : launch->layouts) {
      key.values.insert(key.values.begin() + place, layout);
    }
    nb::list outputs;
    for (const nb::object& allocate : launch->allocators) {
      outputs.append(key.values.emplace_back(allocate(model)));
      key.arrays.push_back(
          require_array(key.values.back(), {"allocate", "result"}));
      key.arrays.back().is_new = true;
    }
    LaunchRequest(nb::cast<PyKernel&>(launch->kernel), key.values, key.arrays,
                  launch->grid)
        .launch();
    return outputs;
  }

  /// `launch` is a _metal_kernel._Launch, whose allocators take input `model`.
  void keep(nb::handle inputs, nb::handle settings, nb::handle launch,
            size_t model) {
    constexpr size_t most_kept = 256;
    auto made = std::make_shared<Launch>();
    CallKey key = {.addressed = &made->addressed};
    if (!key.read(inputs, settings)) {
      return;
    }
    GridReader grid("launch");
    for (const auto [name, value] : nb::cast<nb::dict>(launch.attr("grid"))) {
      grid.read(text_of(name), value);
    }
    made->kernel = launch.attr("kernel");
    made->grid = grid.finish();
    made->layouts = nb::cast<decltype(made->layouts)>(launch.attr("layouts"));
    made->allocators =
        nb::cast<std::vector<nb::object>>(launch.attr("allocators"));
    made->model = model;
    if (kept_.size() == most_kept) {
      kept_.clear();
    }
    kept_.emplace(std::move(key.bytes), std::move(made));
  }

 private:
  struct Launch {
    nb::object kernel;
    Grid grid;
    std::vector<std::pair<ptrdiff_t, nb::object>> layouts;
    std::vector<nb::object> allocators;
    size_t model = 0;

    /// So that no other object takes an address that is in the key.
    std::vector<nb::object> addressed;
  };

  std::unordered_map<std::string, std::shared_ptr<const Launch>> kept_;
};

}  // namespace

void bind_repeated_calls(nb::module_& module) {
  nb::class_<RepeatedCalls>(module, "RepeatedCalls")
      .def(nb::init<>())
      .def("run", &RepeatedCalls::run, nb::arg().none(), nb::arg())
      .def("keep", &RepeatedCalls::keep);
}

}  // namespace metalloid::python
