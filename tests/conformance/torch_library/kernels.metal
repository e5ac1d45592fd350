// Small kernels over PyTorch's headers. Each is named `template__variant`.
#include <c10/metal/atomic.h>
#include <c10/metal/common.h>
#include <c10/metal/error.h>
#include <c10/metal/expm1f.h>
#include <c10/metal/igamma.h>
#include <c10/metal/random.h>
#include <c10/metal/reduction_utils.h>
#include <c10/metal/special_math.h>
#include <c10/metal/utils.h>

namespace pt = c10::metal;

#define INSTANCE(name, T) \
  template [[host_name(#name "__" #T)]] kernel decltype(name<T>) name<T>;

#define FUNCTION(name, ...)                                               \
  kernel void function__##name(device float* out, const device float* xs, \
                               const device float* ys,                    \
                               uint i [[thread_position_in_grid]]) {      \
    const float x = xs[i], y = ys[i];                                     \
    out[i] = __VA_ARGS__;                                                 \
  }

FUNCTION(erf, pt::erf(x))
FUNCTION(erfc, pt::erfc(x))
FUNCTION(erfcx, pt::erfcx(x))
FUNCTION(erfinv, pt::erfinv(x))
FUNCTION(expm1, pt::expm1f(x))
FUNCTION(log1p, pt::log1p(x))
FUNCTION(gamma, pt::gamma(x))
FUNCTION(log_gamma, pt::log_gamma(x))
FUNCTION(digamma, pt::digamma(x))
FUNCTION(trigamma, pt::trigamma(x))
FUNCTION(igamma, pt::igamma(x, y))
FUNCTION(zeta, pt::zeta(x, y))
FUNCTION(sinc, pt::sinc(x))
FUNCTION(i0, pt::i0(x))
FUNCTION(i1, pt::i1(x))
FUNCTION(j0, pt::bessel_j0_forward(x))
FUNCTION(y1, pt::bessel_y1_forward(x))
FUNCTION(k0, pt::modified_bessel_k0_forward(x))
FUNCTION(airy, pt::airy_ai_forward(x))
FUNCTION(chebyshev, pt::chebyshev_polynomial_t_forward(x, 9))
FUNCTION(hypot, pt::hypot(x, y))
FUNCTION(logaddexp, pt::logaddexp(x, y))
FUNCTION(xlogy, pt::xlogy(x, y))
FUNCTION(remainder, pt::remainder(x, y))
FUNCTION(div_floor, pt::div_floor(x, y))

kernel void complex_numbers(device float2* out, const device float2* a,
                            const device float2* b,
                            uint i [[thread_position_in_grid]]) {
  out += 5 * i;
  out[0] = pt::mul(a[i], b[i]);
  out[1] = pt::div(a[i], b[i]);
  out[2] = pt::pow(a[i], b[i]);
  out[3] = pt::sqrt(a[i]);
  out[4] = pt::log1p(a[i]);
}

kernel void float8(device pt::float8_e4m3fn* narrow, device float* wide,
                   const device float* x, uint i [[thread_position_in_grid]]) {
  const auto value = pt::cast_to<pt::float8_e4m3fn>(x[i]);
  narrow[i] = value;
  wide[i] = value;
}

kernel void philox(device uint4* words, device float* uniform,
                   constant long& seed, uint i [[thread_position_in_grid]]) {
  words[i] = pt::philox4::rand(seed, i);
  uniform[i] = pt::rand(seed, i);
}

template <class T>
kernel void reduce(device pt::opmath_t<T>* sums, device T* extremes,
                   device uint* places, const device T* x,
                   uint group [[threadgroup_position_in_grid]],
                   uint i [[thread_position_in_threadgroup]],
                   uint size [[threads_per_threadgroup]]) {
  threadgroup pt::opmath_t<T> partial_sums[32], candidates[32];
  threadgroup T highest[32], lowest[32];
  threadgroup uint candidate_places[32];
  const T value = x[group * size + i];
  const auto sum = pt::threadgroup_sum(partial_sums, value, i, size);
  const T high = pt::threadgroup_max(highest, value, i, size);
  const T low = pt::threadgroup_min(lowest, value, i, size);
  const uint place = pt::threadgroup_argmax(candidates, candidate_places,
                                            pt::opmath_t<T>(value), i, i, size);
  if (i == 0) {
    sums[group] = sum;
    extremes[2 * group] = low;
    extremes[2 * group + 1] = high;
    places[group] = place;
  }
}
INSTANCE(reduce, float)
INSTANCE(reduce, half)
INSTANCE(reduce, bfloat)
INSTANCE(reduce, int)
INSTANCE(reduce, long)

kernel void welford(device float* moments, const device float* x,
                    uint i [[thread_position_in_threadgroup]],
                    uint size [[threads_per_threadgroup]]) {
  threadgroup float3 parts[256];
  parts[i] = float3(x[i], 0, 1);
  const float3 whole = pt::threadgroup_welford_combine(parts, i, size);
  if (i < 3) {
    moments[i] = whole[i];
  }
}

template <class T>
kernel void scatter_add(device void* sums, const device T* x,
                        const device int* places,
                        uint i [[thread_position_in_grid]]) {
  pt::AtomicType<T>::atomic_add((device pt::AtomicType_t<T>*)sums, places[i],
                                x[i]);
}
INSTANCE(scatter_add, float)
INSTANCE(scatter_add, half)
INSTANCE(scatter_add, bfloat)
INSTANCE(scatter_add, char)
INSTANCE(scatter_add, short)
INSTANCE(scatter_add, int)
INSTANCE(scatter_add, long)

kernel void report(device uchar* bytes, constant long& index) {
  TORCH_REPORT_ERROR((device pt::ErrorMessages*)bytes, "index ", index,
                     " is out");
}
