#pragma once

#include <string>

#include "bindings.h"

namespace metalloid::python {

void bind_textures(nb::module_& module);

/// For a `strided` or a `Texture`. Empty unless it names a format.
std::string format_of_texture(nb::handle view);

}  // namespace metalloid::python
