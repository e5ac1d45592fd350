#pragma once

#include <memory>
#include <vector>

#include "backend/backend.h"
#include "backend/cuda/driver.h"

namespace metalloid::backend::cuda {

/// Every GPU. No context is made.
std::vector<DeviceInfo> describe(const Driver& driver);

/// The driver must outlive the back end.
std::unique_ptr<Backend> open(const Driver& driver, uint64_t index);

}  // namespace metalloid::backend::cuda
