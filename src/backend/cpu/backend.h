#pragma once

#include <memory>

#include "backend/backend.h"

namespace metalloid::backend::cpu {

DeviceInfo describe();
std::unique_ptr<Backend> open();

}  // namespace metalloid::backend::cpu
