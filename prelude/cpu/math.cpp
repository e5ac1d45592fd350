// The CPU's math. Only exp has a form that is rougher and faster.
#include "../math.h"

#include "../math/portable.h"

ML_PORTABLE_1(exp, exp)
ML_PORTABLE_1(exp2, exp2)
ML_PORTABLE_1(exp10, exp10)
ML_PORTABLE_1(log10, log10)
ML_PORTABLE_2(powr, powr)
ML_PORTABLE_1(sqrt, sqrt)
ML_PORTABLE_1(rsqrt, rsqrt)
ML_PORTABLE_2(divide, divide)
ML_PORTABLE_1(sin, sin)
ML_PORTABLE_1(cos, cos)
ML_PORTABLE_1(tan, tan)
ML_PORTABLE_1(log, log)
ML_PORTABLE_1(log2, log2)
ML_PORTABLE_2(pow, pow)
ML_PORTABLE_1(sinpi, sinpi)
ML_PORTABLE_1(cospi, cospi)
ML_PORTABLE_1(tanpi, tanpi)
ML_PORTABLE_1(asin, asin)
ML_PORTABLE_1(acos, acos)
ML_PORTABLE_1(atan, atan)
ML_PORTABLE_2(atan2, atan2)
ML_PORTABLE_1(sinh, sinh)
ML_PORTABLE_1(cosh, cosh)
ML_PORTABLE_1(tanh, tanh)
ML_PORTABLE_1(asinh, asinh)
ML_PORTABLE_1(acosh, acosh)
ML_PORTABLE_1(atanh, atanh)
ML_PORTABLE_2(fmod, fmod)

float __msl_fast_exp(float x) {
  return __ml::rough_exp2(x * float(__ml::log2_e));
}
ML_PORTABLE_1(fast_exp2, exp2)
ML_PORTABLE_1(fast_exp10, exp10)
ML_PORTABLE_1(fast_log10, log10)
ML_PORTABLE_2(fast_powr, powr)
ML_PORTABLE_1(fast_sqrt, sqrt)
ML_PORTABLE_1(fast_rsqrt, rsqrt)
ML_PORTABLE_2(fast_divide, divide)
ML_PORTABLE_1(fast_sin, sin)
ML_PORTABLE_1(fast_cos, cos)
ML_PORTABLE_1(fast_tan, tan)
