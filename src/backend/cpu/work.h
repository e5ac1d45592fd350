#pragma once

// The prelude's files include nothing, so their order matters.
#include "backend/geometry.h"

#include "prelude/entry/place.h"

#include "prelude/cpu/work.h"
