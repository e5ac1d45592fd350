#pragma once

#include <cstdint>
#include <memory>

#include "backend/backend.h"
#include "base/shared_library.h"

namespace metalloid::backend::cpu {

/// Loads a shared library from its bytes.
SharedLibrary open_library(std::string_view bytes);

/// Its launches run on up to `threads` threads, and are over when they return.
std::unique_ptr<Function> load_function(const Binary& binary,
                                        const msl::Entry& entry,
                                        uint32_t threads);

}  // namespace metalloid::backend::cpu
