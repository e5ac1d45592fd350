#pragma once

#include <optional>

#include "arrays/array_import.h"
#include "kernel.h"
#include "metalloid/detail/misfits.h"

namespace metalloid::python {

/// Nothing if the object holds no records, or if they fit this parameter.
std::optional<detail::Misfit> record_misfit(PyKernel& kernel, size_t parameter,
                                            nb::handle object,
                                            const ImportedArray& array);

}  // namespace metalloid::python
