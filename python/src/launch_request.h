#pragma once

#include <optional>
#include <span>

#include "arrays/records.h"
#include "kernel.h"
#include "placement.h"

namespace metalloid::python {

/// Collects a launch's grid from its keywords.
class GridReader {
 public:
  explicit GridReader(std::string_view operation) : operation_(operation) {}

  /// False if the keyword is not one of a grid's.
  bool read(std::string_view keyword, nb::handle value);
  Grid finish();

 private:
  std::string_view operation_;
  Grid grid_;
  int grids_given_ = 0;
};

/// The arguments and keywords of k(...), or of a method that takes the same.
/// Take a method's own keywords out with pop_keyword() first.
class LaunchRequest {
 public:
  /// A lenient request binds what Metal would, and warns.
  LaunchRequest(PyKernel& kernel, const nb::args& positional,
                const nb::kwargs& keywords, std::string_view operation,
                bool is_lenient = false,
                HostArrays host_arrays = HostArrays::copied);

  /// A lenient one, from a value for each parameter. It takes the arrays among
  /// those from `arrays`, which has them in order.
  LaunchRequest(PyKernel& kernel, std::span<const nb::object> values,
                std::span<ImportedArray> arrays, Grid grid);

  /// Queues it, and waits if its arrays need that.
  void launch();

  /// Compiled for the device that the arrays are on.
  const Kernel& kernel() const { return *kernel_; }
  const Grid& grid() const { return grid_; }
  const Plan& plan();

  /// One for each parameter. They last as long as this request.
  std::span<const Argument> arguments() const { return arguments_; }

  /// The records that do not fit, for `check`. Other operations refuse them.
  std::span<const detail::Misfit> misfits() const { return misfits_; }

  /// Has the stream, and run() to do the work in.
  Placement& placement() { return *placement_; }

 private:
  struct ArraySlot {
    size_t parameter;

    /// Its layout is the kernel's own affair.
    bool is_strided;

    /// A Texture's; empty for any other.
    std::string format = {};
  };

  std::vector<nb::handle> match(const nb::args& positional,
                                const nb::kwargs& keywords);
  void read_argument(size_t index, nb::handle value);
  void place(HostArrays host_arrays);
  void check_records(size_t index, nb::handle object);
  void pass_host_arrays_by_value();
  Argument bind(size_t index);
  void take_as_metal_would(size_t index);
  void warn_that(const Parameter& parameter, const std::string& rest);
  Subject subject_of(size_t index) const;

  PyKernel& owner_;
  std::string_view operation_;
  bool is_lenient_;
  Grid grid_;
  std::vector<ImportedArray> arrays_;
  std::vector<ArraySlot> slots_;
  std::optional<Placement> placement_;
  std::optional<Kernel> kernel_;
  std::shared_ptr<const Plan> plan_;
  std::vector<Argument> arguments_;
  std::vector<detail::Misfit> misfits_;
};

/// Removes a keyword and gives its value, or None.
inline nb::object pop_keyword(const nb::kwargs& keywords, const char* name) {
  return keywords.attr("pop")(name, nb::none());
}

/// Removes outputs=, and gives the names of the buffers that it lists.
std::vector<std::string> pop_outputs(const PyKernel& kernel,
                                     const nb::kwargs& keywords,
                                     std::string_view operation);

/// A buffer's name, or its index in decimal.
std::string buffer_name_from(nb::handle name, const Subject& subject);

std::string_view text_of(nb::handle string);

/// A copy of a host array's elements.
Bytes bytes_from(const ImportedArray& array);

}  // namespace metalloid::python
