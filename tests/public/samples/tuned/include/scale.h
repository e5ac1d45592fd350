#pragma once

inline float2 scale(float2 x) { return x * 2.5; }
