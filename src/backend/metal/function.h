#pragma once

#include "backend/backend.h"
#include "backend/metal/buffers.h"
#include "backend/metal/pipelines.h"

namespace metalloid::backend::metal {

/// Asks Apple's compiler for the types of the kernel's parameters, by running a
/// probe on this queue. Metal's reflection does not describe built-ins, and
/// needs a pipeline, which a kernel with 64-bit ones does not have yet.
Signature probe_signature(const KernelSource& source, Pipelines& pipelines,
                          Buffers& buffers, Queue& queue);

std::unique_ptr<Function> make_function(const KernelSource& source,
                                        const Variant& variant,
                                        Signature signature,
                                        Pipelines& pipelines, Buffers& buffers);

/// Replays launches of those functions in one command buffer.
std::unique_ptr<Recording> make_recording();

}  // namespace metalloid::backend::metal
