#pragma once

// The prelude's files include nothing, so their order matters.
#include "backend/cpu/work.h"

#include "prelude/check/interface.h"
