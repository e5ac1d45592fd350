#pragma once

#include "backend/backend.h"

namespace metalloid::detail {

/// Shows a launch to this thread's Repeatable::of(), if one is running.
void note_launch(const backend::Function& function,
                 const backend::Launch& launch);

}  // namespace metalloid::detail
