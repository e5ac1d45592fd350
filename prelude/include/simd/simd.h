// The names under which a header that is shared with host code sees MSL's
// types.
#pragma once

namespace simd = metal;

#define __SIMD_VECTOR(T, N) \
  typedef T##N simd_##T##N; \
  typedef T##N vector_##T##N;
#define __SIMD_VECTORS(T) \
  __SIMD_VECTOR(T, 2) __SIMD_VECTOR(T, 3) __SIMD_VECTOR(T, 4)

__SIMD_VECTORS(char)
__SIMD_VECTORS(uchar)
__SIMD_VECTORS(short)
__SIMD_VECTORS(ushort)
__SIMD_VECTORS(int)
__SIMD_VECTORS(uint)
__SIMD_VECTORS(long)
__SIMD_VECTORS(ulong)
__SIMD_VECTORS(half)
__SIMD_VECTORS(float)

#define __SIMD_MATRIX(name)        \
  typedef metal::name simd_##name; \
  typedef metal::name matrix_##name;
#define __SIMD_MATRICES(columns) \
  __SIMD_MATRIX(columns##x2)     \
  __SIMD_MATRIX(columns##x3) __SIMD_MATRIX(columns##x4)

__SIMD_MATRICES(half2)
__SIMD_MATRICES(half3)
__SIMD_MATRICES(half4)
__SIMD_MATRICES(float2)
__SIMD_MATRICES(float3)
__SIMD_MATRICES(float4)
