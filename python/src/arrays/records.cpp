#include "arrays/records.h"

#include <nanobind/stl/string.h>

namespace metalloid::python {

std::optional<detail::Misfit> record_misfit(PyKernel& kernel, size_t parameter,
                                            nb::handle object,
                                            const ImportedArray& array) {
  if (!array.is_record) {
    return std::nullopt;
  }
  const nb::object layout = nb::getattr(object, "dtype", object.type());
  kernel.fitting_layouts.resize(kernel.parameters().size());
  if (const nb::object known = kernel.fitting_layouts[parameter];
      known.is_valid() && known.type().is(layout.type()) &&
      known.equal(layout)) {
    return std::nullopt;
  }
  const nb::object fields =
      nb::module_::import_("metalloid._records").attr("fields_of")(layout);
  if (fields.is_none()) {
    return std::nullopt;
  }
  detail::Record record = {.size_bytes = array.memory.shape.back()};
  for (const nb::handle field : fields) {
    const DType dtype =
        dtype_named(nb::cast<std::string>(field[2])).value_or(DType::uint8);
    record.fields.push_back({nb::cast<std::string>(field[0]),
                             nb::cast<uint64_t>(field[1]), dtype,
                             nb::cast<uint64_t>(field[3]) / size_bytes(dtype)});
  }
  auto misfit = detail::record_misfit(kernel.first(), parameter, record);
  if (!misfit && !record.fields.empty()) {
    kernel.fitting_layouts[parameter] = layout;
  }
  return misfit;
}

}  // namespace metalloid::python
