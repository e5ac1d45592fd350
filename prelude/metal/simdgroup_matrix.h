// <metal_simdgroup_matrix>: an 8x8 matrix spread over the 32 lanes of a SIMD
// group, two neighbours in a row to each lane, in the layout of Apple's GPUs.
// Products are summed in at least float, and rounded once. As on Metal, all 32
// lanes must take part in each operation.

#ifdef __METALLOID_CUDA__
#include "tensor_cores.h"
#endif

namespace __ml {

ML_CONSTEXPR unsigned tile_row(unsigned lane) {
  return (lane >> 2 & 4) | (lane >> 1 & 3);
}
/// The first of the lane's two columns.
ML_CONSTEXPR unsigned tile_column(unsigned lane) {
  return (lane >> 1 & 4) | (lane << 1 & 2);
}
ML_CONSTEXPR unsigned tile_lane(unsigned row, unsigned column) {
  return (row & 4) << 2 | (column & 4) << 1 | (row & 3) << 1 |
         (column & 2) >> 1;
}

/// Where a matrix lies in memory.
template <class T>
struct TileView {
  T* corner;
  unsigned long row_stride;
  unsigned long column_stride;

  ML_INLINE TileView(T* data, unsigned long elements_per_row, ulong2 origin,
                     bool transposed)
      : corner(data + origin.y * elements_per_row + origin.x),
        row_stride(transposed ? 1 : elements_per_row),
        column_stride(transposed ? elements_per_row : 1) {}

  ML_INLINE T& at(unsigned lane, unsigned element) const {
    return corner[tile_row(lane) * row_stride +
                  (tile_column(lane) + element) * column_stride];
  }
};

/// Runs access(lane) for each lane, after all earlier memory accesses of the
/// SIMD group and before all later ones that could touch the same bytes.
template <bool is_store, class F>
ML_INLINE void access_together(F access) {
#ifdef __METALLOID_CUDA__
  const unsigned active =
      ::__rt::has_matrix_lanes ? ~0u : ::__rt::active_lanes();
  ::__syncwarp(active);
  access(::__rt::lane());
  // After a load it would cost about as much as a product, and order nothing: a
  // store cannot pass a load whose address the compiler cannot tell apart.
  if constexpr (is_store) {
    ::__syncwarp(active);
  }
#else
  ::__rt::simd_collective(&access, [](void* const* lanes, unsigned active) {
    for_each_lane(active, [&](unsigned i) {
      ::__rt::act_for_lane(i);
      slot_of<F>(lanes, i)(i);
    });
  });
#endif
}

/// This lane's two elements of a * b + c.
#ifdef __METALLOID_CUDA__
template <class A, class B>
ML_INLINE float2 shuffled_product(A a, B b, float2 c) {
  const unsigned active = ordered_lanes();
  const unsigned row = tile_row(::__rt::lane());
  const unsigned column = tile_column(::__rt::lane());
  const auto add_terms = [&](unsigned k) {
    const float2 left(shuffle_among(active, a, tile_lane(row, k)));
    c += left.x * float2(shuffle_among(active, b, tile_lane(k, column)));
    c += left.y * float2(shuffle_among(active, b, tile_lane(k + 1, column)));
  };
  add_terms(0);
  add_terms(2);
  add_terms(4);
  add_terms(6);
  return c;
}

template <class A, class B>
ML_INLINE float2 tile_product(A a, B b, float2 c) {
  if constexpr (uses_tensor_cores() && same<A, B> && Narrow<element_t<A>>) {
    return narrow_tensor_product<element_t<A>>(a, b, c);
  } else if constexpr (uses_double_tensor_cores()) {
    return float_tensor_product(float2(a), float2(b), c);
  } else {
    return shuffled_product(a, b, c);
  }
}
#else
struct TileOperands {
  float2 a, b, c;
};

inline void multiply_tiles(void* const* lanes, unsigned active) {
  float a[8][8] = {}, b[8][8] = {}, c[8][8] = {};
  for_each_lane(active, [&](unsigned i) {
    const TileOperands& slot = slot_of<TileOperands>(lanes, i);
    __builtin_memcpy(&a[tile_row(i)][tile_column(i)], &slot.a, sizeof(float2));
    __builtin_memcpy(&b[tile_row(i)][tile_column(i)], &slot.b, sizeof(float2));
    __builtin_memcpy(&c[tile_row(i)][tile_column(i)], &slot.c, sizeof(float2));
  });
  for_each_lane(~active, [&](unsigned i) {
    for (unsigned j = tile_column(i); j < tile_column(i) + 2; ++j) {
      a[tile_row(i)][j] = b[tile_row(i)][j] =
          ::__rt::inactive_lane_value<float>(i);
    }
  });
  for (int row = 0; row < 8; ++row) {
    for (int k = 0; k < 8; ++k) {
      for (int column = 0; column < 8; ++column) {
        c[row][column] += a[row][k] * b[k][column];
      }
    }
  }
  for_each_lane(active, [&](unsigned i) {
    const float* const sums = &c[tile_row(i)][tile_column(i)];
    slot_of<TileOperands>(lanes, i).c = float2(sums[0], sums[1]);
  });
}

template <class A, class B>
ML_INLINE float2 tile_product(A a, B b, float2 c) {
  TileOperands mine{float2(a), float2(b), c};
  ::__rt::simd_collective(&mine, multiply_tiles);
  return mine.c;
}
#endif

}  // namespace __ml

namespace metal {

template <class T, int Columns, int Rows = Columns>
struct simdgroup_matrix {
  static_assert(Columns == 8 && Rows == 8, "a simdgroup_matrix is 8 by 8");
  using storage_type = __ml::vector_t<T, 2>;

  storage_type __elements;

  simdgroup_matrix() = default;
  template <__ml::Number S>
  ML_INLINE explicit simdgroup_matrix(S diagonal) {
    const unsigned row = __ml::tile_row(::__rt::lane());
    const unsigned column = __ml::tile_column(::__rt::lane());
    __elements.x = row == column ? T(diagonal) : T();
    __elements.y = row == column + 1 ? T(diagonal) : T();
  }

  ML_INLINE storage_type& thread_elements() { return __elements; }
  ML_INLINE const storage_type& thread_elements() const { return __elements; }

  friend ML_INLINE simdgroup_matrix operator*(simdgroup_matrix a,
                                              simdgroup_matrix b) {
    a.__elements =
        storage_type(__ml::tile_product(a.__elements, b.__elements, float2(0)));
    return a;
  }
};

using simdgroup_float8x8 = simdgroup_matrix<float, 8, 8>;
using simdgroup_half8x8 = simdgroup_matrix<half, 8, 8>;
using simdgroup_bfloat8x8 = simdgroup_matrix<bfloat, 8, 8>;

template <class T, int Columns, int Rows = Columns, class S>
ML_INLINE simdgroup_matrix<T, Columns, Rows> make_filled_simdgroup_matrix(
    S value) {
  simdgroup_matrix<T, Columns, Rows> filled;
  filled.__elements = T(value);
  return filled;
}

template <class T, int Columns, int Rows>
ML_INLINE void simdgroup_load(simdgroup_matrix<T, Columns, Rows>& d,
                              const __ml::bare_t<T>* source,
                              unsigned long elements_per_row = Columns,
                              ulong2 origin = 0, bool transposed = false) {
  bool reads_columns = transposed;
#ifdef __METALLOID_CUDA__
  // A row's two elements come in one access, and turning them is one step.
  constexpr bool turns = __ml::uses_tensor_cores() && __ml::Narrow<T>;
  reads_columns = transposed && !turns;
#endif
  const __ml::TileView<const T> view(source, elements_per_row, origin,
                                     reads_columns);
  __ml::vector_t<T, 2> loaded;
  __ml::access_together<false>([&](unsigned lane) {
    loaded.x = view.at(lane, 0);
    loaded.y = view.at(lane, 1);
  });
#ifdef __METALLOID_CUDA__
  if constexpr (turns) {
    loaded = __ml::noted_tile<T>(loaded, view.corner, elements_per_row);
    loaded = transposed ? __ml::transposed_tile<T>(loaded) : loaded;
  }
#endif
  d.__elements = loaded;
}

template <class T, int Columns, int Rows>
ML_INLINE void simdgroup_store(simdgroup_matrix<T, Columns, Rows> a,
                               __ml::bare_t<T>* destination,
                               unsigned long elements_per_row = Columns,
                               ulong2 origin = 0, bool transposed = false) {
  const __ml::TileView<T> view(destination, elements_per_row, origin,
                               transposed);
  __ml::access_together<true>([&](unsigned lane) {
    view.at(lane, 0) = a.__elements.x;
    view.at(lane, 1) = a.__elements.y;
  });
}

template <class D, class A, class B, class C>
ML_INLINE void simdgroup_multiply_accumulate(simdgroup_matrix<D, 8, 8>& d,
                                             simdgroup_matrix<A, 8, 8> a,
                                             simdgroup_matrix<B, 8, 8> b,
                                             simdgroup_matrix<C, 8, 8> c) {
  d.__elements = __ml::vector_t<D, 2>(
      __ml::tile_product(a.__elements, b.__elements, float2(c.__elements)));
}

template <class D, class A, class B>
ML_INLINE void simdgroup_multiply(simdgroup_matrix<D, 8, 8>& d,
                                  simdgroup_matrix<A, 8, 8> a,
                                  simdgroup_matrix<B, 8, 8> b) {
  d.__elements = __ml::vector_t<D, 2>(
      __ml::tile_product(a.__elements, b.__elements, float2(0)));
}

}  // namespace metal
