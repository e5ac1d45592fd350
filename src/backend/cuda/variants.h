#pragma once

#include <cstdint>

#include "backend/backend.h"

namespace metalloid::backend::cuda {

Variant likeliest_variant(const msl::Entry& entry);

/// How threads find their place in this plan, were it one dispatch.
Variant numbering_variant(const msl::EntryTraits& traits, const Plan& plan);

/// The leanest variant that runs this launch. Host values go inline while the
/// launch's parameters stay within `max_parameter_bytes`.
Variant variant_for(const msl::Entry& entry, const Launch& launch,
                    uint64_t max_parameter_bytes);

}  // namespace metalloid::backend::cuda
