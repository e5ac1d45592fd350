#pragma once

#include <string>

#include "backend/backend.h"

namespace metalloid::backend::cuda {

/// The kernel's PTX for the first GPU, or for sm_90 where there is none.
std::string translate(const KernelSource& source, const Variant& variant);

}  // namespace metalloid::backend::cuda
