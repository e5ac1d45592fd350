// The Metal standard library for the CPU and CUDA. ../README.md says how this
// text is used. Each file may use what the files above it declare.

// g++ stops inlining in large kernels, and one call keeps a loop from being
// vectorised. On CUDA, only inlined code can name the active lanes.
#ifdef __METALLOID_CPU__
#define ML_INLINE __attribute__((always_inline)) inline
#define ML_CONSTEXPR __attribute__((always_inline)) constexpr
#define ML_ALWAYS __attribute__((always_inline))
#else
#define ML_INLINE __attribute__((always_inline)) inline
#define ML_CONSTEXPR constexpr
#define ML_ALWAYS
#endif

// clang-format off
#include "concepts.h"
#include "lowering.h"
#include "conversions.h"
#include "member_cast.h"
#include "conditional.h"
#include "half.h"
#include "integer_operators.h"
#include "vector.h"
#include "packed_vector.h"
#include "type_names.h"
#include "reflection.h"
#include "type_traits.h"
#include "numeric_limits.h"
#include "array.h"
#include "overloads.h"
#include "elementary.h"
#include "float_math.h"
#include "math.h"
#include "integer.h"
#include "common.h"
#include "relational.h"
#include "geometric.h"
#include "matrix.h"
#include "pack.h"
#include "synchronization.h"
#include "atomic.h"
#include "lane_numbers.h"
#ifdef __METALLOID_CPU__
#include "lanes_cpu.h"
#else
#include "lanes_cuda.h"
#endif
#include "simdgroup.h"
#ifdef __METALLOID_CPU__
#include "lanes_across.h"
#endif
#include "simdgroup_matrix.h"
#include "logging.h"
#include "apple_internals.h"
// clang-format on
