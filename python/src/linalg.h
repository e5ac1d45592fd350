#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "bindings.h"
#include "metalloid/ops.h"

namespace metalloid::python {

/// Runs on arrays that are given by name. It needs no GIL.
using MatrixOperation = std::function<void(
    const std::map<std::string_view, Array>&, const ops::Options&)>;

/// With its settings read. Empty unless `name` is one of metalloid/linalg.h.
MatrixOperation matrix_operation_for(std::string_view name,
                                     const nb::dict& settings);

}  // namespace metalloid::python
