// The math functions that a neutral module may call. Each target defines them
// in <target>/math.cpp, within MSL's bounds for `precise::`, or for `fast::` if
// that is in the name. They are linked after the math mode has marked the
// kernel's own arithmetic, so a division or a root here is exact in any mode.
#pragma once

#define ML_DECLARE_1(name) __attribute__((const)) float __msl_##name(float);
#define ML_DECLARE_2(name) \
  __attribute__((const)) float __msl_##name(float, float);
#define ML_DECLARE_WITH_FAST(name, count) \
  ML_DECLARE_##count(name) ML_DECLARE_##count(fast_##name)

extern "C" {

ML_DECLARE_WITH_FAST(exp, 1)
ML_DECLARE_WITH_FAST(exp2, 1)
ML_DECLARE_WITH_FAST(exp10, 1)
ML_DECLARE_WITH_FAST(log10, 1)
ML_DECLARE_WITH_FAST(powr, 2)
ML_DECLARE_WITH_FAST(sqrt, 1)
ML_DECLARE_WITH_FAST(rsqrt, 1)
ML_DECLARE_WITH_FAST(divide, 2)
ML_DECLARE_WITH_FAST(sin, 1)
ML_DECLARE_WITH_FAST(cos, 1)
ML_DECLARE_WITH_FAST(tan, 1)

ML_DECLARE_1(log)
ML_DECLARE_1(log2)
ML_DECLARE_2(pow)
ML_DECLARE_1(sinpi)
ML_DECLARE_1(cospi)
ML_DECLARE_1(tanpi)
ML_DECLARE_1(asin)
ML_DECLARE_1(acos)
ML_DECLARE_1(atan)
ML_DECLARE_2(atan2)
ML_DECLARE_1(sinh)
ML_DECLARE_1(cosh)
ML_DECLARE_1(tanh)
ML_DECLARE_1(asinh)
ML_DECLARE_1(acosh)
ML_DECLARE_1(atanh)
ML_DECLARE_2(fmod)

}  // extern "C"
