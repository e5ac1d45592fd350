// Math that serves constant expressions, the CPU, and CUDA where it has nothing
// better. It is both C++ and the library's dialect of MSL. Only fmod has a
// loop, and nothing has a table, so that a loop of calls can be vectorised.
// Polynomials in hexadecimal are minimax fits; the others are Taylor series,
// cut where the next term no longer shows.
#pragma once

#include "arithmetic.h"
#include "exponentials.h"
#include "logarithms.h"
#include "trigonometry.h"

/// Defines a function of ../math.h as the portable function `name`.
#define ML_PORTABLE_1(function, name) \
  float __msl_##function(float x) { return __ml::portable::name(x); }
#define ML_PORTABLE_2(function, name)        \
  float __msl_##function(float x, float y) { \
    return __ml::portable::name(x, y);       \
  }
