#pragma once

#include <cstdint>
#include <memory>

#include "backend/backend.h"

namespace metalloid::backend::cpu {

/// Its launches run on up to `threads` threads, and are over when they return.
std::unique_ptr<Function> load_function(const Binary& binary,
                                        const msl::Entry& entry,
                                        uint32_t threads);

}  // namespace metalloid::backend::cpu
