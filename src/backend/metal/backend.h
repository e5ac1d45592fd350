#pragma once

#include <memory>

#include "backend/backend.h"

/// Apple's GPUs. This has run on a test double only; see docs/metal.md.
namespace metalloid::backend::metal {

/// The system's default GPU. Throws DeviceError if there is none.
std::unique_ptr<Backend> open(uint64_t index);

/// The same source, read again where Apple's compiler is older than the version
/// of MSL that we read by default.
std::shared_ptr<const msl::Module> as_this_system_reads(
    std::shared_ptr<const msl::Module> module);

/// The MTLBuffer at an address. Null for any other memory or back end.
void* buffer_at(const Backend& backend, const void* address);

}  // namespace metalloid::backend::metal
