#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/cuda/context.h"

namespace metalloid::backend::cuda {

/// Replays steps as a graph: a chain with one kernel node for each slice.
std::unique_ptr<Recording> new_graph(const Context& context);

}  // namespace metalloid::backend::cuda
