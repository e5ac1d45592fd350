#pragma once

#include "backend/backend.h"
#include "backend/metal/buffers.h"
#include "backend/metal/pipelines.h"

namespace metalloid::backend::metal {

std::unique_ptr<Function> make_function(const KernelSource& source,
                                        const Variant& variant,
                                        Pipelines& pipelines, Buffers& buffers);

/// Replays launches of those functions in one command buffer.
std::unique_ptr<Recording> make_recording();

}  // namespace metalloid::backend::metal
