#pragma once

#include "values.h"

/// The quickest way to a new tensor, for which PyTorch must have been imported.
namespace metalloid::python {

/// Whether its type is torch.Tensor, and no subclass.
bool is_plain_tensor(nb::handle object);

bool can_make_tensor(const Shape& shape);

/// Uninitialised and contiguous, with the type and device of `like`.
nb::object new_tensor(nb::handle like, const Shape& shape);

}  // namespace metalloid::python
