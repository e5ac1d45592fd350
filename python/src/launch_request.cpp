#include "launch_request.h"

#include <algorithm>

#include "metalloid/detail/resources.h"
#include "metalloid/detail/writes.h"
#include "textures.h"

namespace metalloid::python {
namespace {

std::string names_of(const std::vector<Parameter>& parameters) {
  std::string names;
  for (const Parameter& parameter : parameters) {
    names += (names.empty() ? "" : ", ") + parameter.name;
  }
  return "(" + names + ")";
}

std::map<uint32_t, uint64_t> memory_from(nb::handle sizes,
                                         const Subject& subject) {
  if (!nb::isinstance<nb::dict>(sizes)) {
    subject.refuse("is a " + type_name_of(sizes) +
                   ". Give a dict from index to bytes, such as {0: 1024}.");
  }
  std::map<uint32_t, uint64_t> memory;
  for (const auto [index, bytes] : nb::borrow<nb::dict>(sizes)) {
    memory[std::min<uint64_t>(count_from(index, subject), UINT32_MAX)] =
        count_from(bytes, subject);
  }
  return memory;
}

bool takes(const Parameter& parameter, DType dtype) {
  const DType needed = parameter.dtype.value_or(dtype);
  return needed == dtype ||
         ((needed == DType::int8 || needed == DType::uint8) &&
          parameter.components == 1 && !parameter.is_reference);
}

}  // namespace

std::string_view text_of(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) {
    throw nb::python_error();
  }
  return {text, static_cast<size_t>(size)};
}

std::string buffer_name_from(nb::handle name, const Subject& subject) {
  if (nb::isinstance<nb::str>(name)) {
    return std::string(text_of(name));
  }
  if (!number_from(name, subject)) {
    subject.refuse("holds a " + type_name_of(name) +
                   ". Give a parameter's name or its buffer index.");
  }
  return std::to_string(count_from(name, subject));
}

std::vector<std::string> pop_outputs(const PyKernel& kernel,
                                     const nb::kwargs& keywords,
                                     std::string_view operation) {
  const Subject subject = {operation, "outputs"};
  const nb::object given = pop_keyword(keywords, "outputs");
  std::vector<std::string> names;
  if (nb::isinstance<nb::str>(given)) {
    names.emplace_back(text_of(given));
  } else if (nb::isinstance<nb::iterable>(given)) {
    for (const nb::handle name : given) {
      names.push_back(buffer_name_from(name, subject));
    }
  } else if (!given.is_none()) {
    subject.refuse("is a " + type_name_of(given) +
                   ". Give a list of names or indices.");
  }
  for (size_t index = 0; index < kernel.parameters().size(); ++index) {
    const Parameter& parameter = kernel.parameters()[index];
    if (!detail::is_resource(kernel.first(), index)) {
      std::ranges::replace(names, std::to_string(parameter.index),
                           parameter.name);
    }
  }
  return names;
}

Bytes bytes_from(const ImportedArray& array) {
  static const Device& cpu = *new Device(Device::open("cpu"));
  const Array host = cpu.wrap(array.memory);
  Bytes bytes = {std::vector<std::byte>(host.size_bytes())};
  host.read(bytes.data);
  return bytes;
}

bool GridReader::read(std::string_view keyword, nb::handle value) {
  const Subject subject = {operation_, keyword};
  const bool is_given = !value.is_none();
  if (keyword == "threads" || keyword == "groups") {
    if (is_given) {
      grid_.size = size_from(value, subject);
      grid_.counts_groups = keyword == "groups";
      ++grids_given_;
    }
  } else if (keyword == "group_size") {
    if (PyUnicode_Check(value.ptr()) && text_of(value) == "auto") {
      grid_.takes_any_size = true;
    } else if (is_given) {
      grid_.group_size = size_from(value, subject);
    }
  } else if (keyword == "threadgroup_memory") {
    if (is_given) {
      grid_.options.threadgroup_memory = memory_from(value, subject);
    }
  } else if (keyword == "partial_group") {
    grid_.options.partial_group = static_cast<bool>(nb::bool_(value));
  } else {
    return false;
  }
  return true;
}

Grid GridReader::finish() {
  const auto refuse = [&](const char* message) {
    throw LaunchError("[" + std::string(operation_) + "] " + message);
  };
  if (grids_given_ == 0) {
    refuse("There is no grid. Give threads=, or groups= and group_size=.");
  }
  if (grids_given_ > 1) {
    refuse("The grid is given both as threads= and as groups=. Give one.");
  }
  if (grid_.counts_groups && !grid_.group_size) {
    refuse(
        "A grid of groups needs their size. Give group_size= as numbers, or "
        "count the grid in threads=.");
  }
  return std::move(grid_);
}

LaunchRequest::LaunchRequest(PyKernel& kernel, const nb::args& positional,
                             const nb::kwargs& keywords,
                             std::string_view operation, bool is_lenient,
                             HostArrays host_arrays)
    : owner_(kernel), operation_(operation), is_lenient_(is_lenient) {
  const std::vector<nb::handle> values = match(positional, keywords);
  arguments_.assign(values.size(), Argument(0));
  arrays_.reserve(values.size());
  slots_.reserve(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    read_argument(index, values[index]);
  }
  place(host_arrays);
}

LaunchRequest::LaunchRequest(PyKernel& kernel,
                             std::span<const nb::object> values,
                             std::span<ImportedArray> arrays, Grid grid)
    : owner_(kernel),
      operation_("launch"),
      is_lenient_(true),
      grid_(std::move(grid)) {
  arguments_.assign(values.size(), Argument(0));
  arrays_.reserve(arrays.size());
  slots_.reserve(arrays.size());
  for (size_t index = 0; index < values.size(); ++index) {
    const size_t next = arrays_.size();
    if (next < arrays.size() && arrays[next].object.is(values[index])) {
      arrays_.emplace_back(std::move(arrays[next])).subject = subject_of(index);
      slots_.push_back({index, false});
    } else {
      read_argument(index, values[index]);
    }
  }
  place(HostArrays::copied);
}

void LaunchRequest::place(HostArrays host_arrays) {
  pass_host_arrays_by_value();
  for (size_t index = 0; is_lenient_ && index < slots_.size(); ++index) {
    take_as_metal_would(index);
  }
  placement_.emplace(std::move(arrays_), owner_.host_device(), host_arrays);
  kernel_ = owner_.on(placement_->device());
  for (size_t index = 0; index < slots_.size(); ++index) {
    arguments_[slots_[index].parameter] = bind(index);
  }
}

void LaunchRequest::launch() {
  const Plan& planned = plan();
  placement_->announce_writes();
  placement_->run(
      [&] { kernel_->launch(planned, arguments_, placement_->stream()); });
  if (planned.total_threads != 0) {
    owner_.count_launch();
  }
}

const Plan& LaunchRequest::plan() {
  if (!plan_) {
    plan_ = owner_.plan(*kernel_, grid_, is_lenient_);
  }
  return *plan_;
}

Subject LaunchRequest::subject_of(size_t index) const {
  return {operation_, owner_.parameters()[index].name, owner_.name()};
}

std::vector<nb::handle> LaunchRequest::match(const nb::args& positional,
                                             const nb::kwargs& keywords) {
  const std::vector<Parameter>& parameters = owner_.parameters();
  if (positional.size() > parameters.size()) {
    throw ArgumentError("[" + std::string(operation_) + "] '" + owner_.name() +
                            "' takes " + names_of(parameters) +
                            ", but was given " +
                            std::to_string(positional.size()) +
                            " arguments. Give one for each buffer parameter, "
                            "and the grid by keyword.",
                        positional.size(), parameters.size());
  }
  std::vector<nb::handle> values(parameters.size());
  for (size_t index = 0; index < positional.size(); ++index) {
    values[index] = positional[index];
  }
  GridReader reader(operation_);
  for (const auto [key, value] : keywords) {
    const std::string_view name = text_of(key);
    if (reader.read(name, value)) {
      continue;
    }
    const auto found =
        std::find_if(parameters.begin(), parameters.end(),
                     [&](const Parameter& each) { return each.name == name; });
    const Subject subject = {operation_, name, owner_.name()};
    if (found == parameters.end()) {
      subject.refuse("does not exist. Use one of " + names_of(parameters) +
                     ". The grid's keywords are threads, groups, group_size, "
                     "threadgroup_memory and partial_group.");
    }
    if (std::exchange(values[found - parameters.begin()], value).is_valid()) {
      subject.refuse("is given twice. Give it by position or by name.");
    }
  }
  for (size_t index = 0; index < values.size(); ++index) {
    if (!values[index].is_valid()) {
      subject_of(index).refuse(
          keywords.contains(parameters[index].name.c_str())
              ? "is missing: that keyword is the grid's. Give it by position."
              : "is missing. Give one for each of " + names_of(parameters) +
                    ".");
    }
  }
  grid_ = reader.finish();
  return values;
}

void LaunchRequest::read_argument(size_t index, nb::handle value) {
  const Subject subject = subject_of(index);
  if (PyBytes_CheckExact(value.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(value);
    const auto* first = static_cast<const std::byte*>(bytes.data());
    arguments_[index] = Bytes{{first, first + bytes.size()}};
  } else if (auto array = import_array(value, subject)) {
    arrays_.push_back(std::move(*array));
    slots_.push_back({index, false});
    check_records(index, value);
  } else if (const auto number = number_from(value, subject)) {
    arguments_[index] = *number;
  } else if (const nb::object view = array_of_strided(value); view.is_valid()) {
    arrays_.push_back(require_array(view, subject));
    slots_.push_back({index, true, format_of_texture(value)});
    check_records(index, view);
  } else if (nb::isinstance<Sampler>(value)) {
    if (!detail::is_resource(owner_.first(), index)) {
      subject.refuse(
          "is a Sampler, but the parameter is a buffer. Give an array.");
    }
    arguments_[index] = nb::cast<const Sampler&>(value);
  } else {
    arguments_[index] = numbers_from(value, subject);
  }
}

/// For the array that was read last.
void LaunchRequest::check_records(size_t index, nb::handle object) {
  if (auto misfit =
          is_lenient_ ? std::nullopt
                      : record_misfit(owner_, index, object, arrays_.back())) {
    if (operation_ != "check") {
      misfit->refuse();
    }
    misfits_.push_back(std::move(*misfit));
  }
}

/// A record is a value, so it goes with arrays on any device. For the drop-ins,
/// so is a host scalar beside arrays on a GPU.
void LaunchRequest::pass_host_arrays_by_value() {
  const bool has_gpu = std::any_of(
      arrays_.begin(), arrays_.end(),
      [](const auto& array) { return array.place() != ImportedArray::host; });
  for (size_t index = arrays_.size(); index-- > 0;) {
    const ImportedArray& array = arrays_[index];
    const Parameter& parameter = owner_.parameters()[slots_[index].parameter];
    if (array.place() != ImportedArray::host || parameter.is_writable ||
        slots_[index].is_strided ||
        detail::is_resource(owner_.first(), slots_[index].parameter) ||
        detail::may_write(owner_.first(), slots_[index].parameter)) {
      continue;
    }
    const bool is_value =
        array.is_record
            ? !parameter.dtype && (has_gpu || parameter.is_reference)
            : is_lenient_ && has_gpu && takes(parameter, array.memory.dtype) &&
                  (array.memory.shape.empty() ||
                   array.framework == Framework::numpy);
    if (is_value) {
      arguments_[slots_[index].parameter] = bytes_from(array);
      arrays_.erase(arrays_.begin() + index);
      slots_.erase(slots_.begin() + index);
    }
  }
}

void LaunchRequest::warn_that(const Parameter& parameter,
                              const std::string& rest) {
  owner_.warn_once(
      parameter.name,
      Subject{operation_, parameter.name, owner_.name()}.message(rest));
}

/// Metal binds a buffer at an offset, whatever the view's type and extent.
void LaunchRequest::take_as_metal_would(size_t index) {
  const Parameter& parameter = owner_.parameters()[slots_[index].parameter];
  ForeignMemory& memory = arrays_[index].memory;
  bound_by_storage(arrays_[index]);
  if (slots_[index].is_strided || takes(parameter, memory.dtype)) {
    return;
  }
  const DType needed = parameter.dtype.value_or(memory.dtype);
  warn_that(parameter, "is an array of " + std::string(name_of(memory.dtype)) +
                           ", but the kernel takes " +
                           std::string(name_of(needed)) +
                           ". Its bytes are bound as they are, as on Metal.");
  const std::span<std::byte> reach = reach_of(memory);
  const auto bytes = static_cast<uint64_t>(
      reach.data() + reach.size() - static_cast<std::byte*>(memory.data));
  memory.shape = {bytes / size_bytes(needed)};
  memory.strides.clear();
  memory.dtype = needed;
  slots_[index].is_strided = true;
}

Argument LaunchRequest::bind(size_t index) {
  const Parameter& parameter = owner_.parameters()[slots_[index].parameter];
  Array array = placement_->bind(
      index, detail::may_write(owner_.first(), slots_[index].parameter));
  if (!slots_[index].format.empty()) {
    return Texture{std::move(array), slots_[index].format};
  }
  if (slots_[index].is_strided) {
    return Strided{std::move(array), is_lenient_};
  }
  if (!is_lenient_ || detail::is_resource(*kernel_, slots_[index].parameter)) {
    return array;
  }
  if (!array.is_contiguous()) {
    warn_that(parameter,
              "is not contiguous. It is bound as it is, as on Metal: the "
              "kernel has to apply its strides.");
  } else if (!parameter.is_reference &&
             array.size_bytes() % parameter.element_size_bytes != 0) {
    warn_that(parameter,
              "is no whole number of its " +
                  std::to_string(parameter.element_size_bytes) +
                  "-byte elements. It is bound as it is, as on Metal.");
  }
  return Strided{std::move(array), true};
}

}  // namespace metalloid::python
