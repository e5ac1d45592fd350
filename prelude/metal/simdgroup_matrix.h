// <metal_simdgroup_matrix>: an 8x8 matrix spread over the 32 lanes of a SIMD
// group, two neighbours in a row to each lane, in the layout of Apple's GPUs.
// Products are summed in at least float, and rounded once. As on Metal, all 32
// lanes must take part in each operation.

namespace __ml {

template <class D, class A, class B>
vec<D, 2> tile_product(A a, B b, float2 c) {
  return __builtin_convertvector(
      __msl_matrix_product(__msl_active_lanes(), widened(a), widened(b), c),
      vec<D, 2>);
}

}  // namespace __ml

namespace metal {

template <class T, int Columns, int Rows = Columns>
struct simdgroup_matrix {
  static_assert(Columns == 8 && Rows == 8, "a simdgroup_matrix is 8 by 8");
  static_assert(__ml::one_of<T, float, half, bfloat>,
                "a simdgroup_matrix holds float, half or bfloat");
  using storage_type = vec<T, 2>;

  storage_type __elements;

  simdgroup_matrix() = default;
  template <class S, __ml::if_t<__is_arithmetic(S)> = 0>
  explicit simdgroup_matrix(S diagonal) {
    const uint lane = __msl_lane();
    const uint row = (lane >> 2 & 4) | (lane >> 1 & 3);
    const uint column = (lane >> 1 & 4) | (lane << 1 & 2);
    __elements = storage_type{row == column ? T(diagonal) : T(),
                              row == column + 1 ? T(diagonal) : T()};
  }

  storage_type& thread_elements() { return __elements; }
  const storage_type& thread_elements() const { return __elements; }

  friend simdgroup_matrix operator*(simdgroup_matrix a, simdgroup_matrix b) {
    a.__elements = __ml::tile_product<T>(a.__elements, b.__elements, 0.0f);
    return a;
  }
};

using simdgroup_float8x8 = simdgroup_matrix<float, 8, 8>;
using simdgroup_half8x8 = simdgroup_matrix<half, 8, 8>;
using simdgroup_bfloat8x8 = simdgroup_matrix<bfloat, 8, 8>;

template <class T, int Columns, int Rows = Columns, class S>
simdgroup_matrix<T, Columns, Rows> make_filled_simdgroup_matrix(S value) {
  simdgroup_matrix<T, Columns, Rows> filled;
  filled.__elements = T(value);
  return filled;
}

// `Element` is T in any address space.
template <class T, int Columns, int Rows, class Element,
          __ml::if_t<__is_same(T, __ml::bare_t<Element>)> = 0>
void simdgroup_load(simdgroup_matrix<T, Columns, Rows>& d, Element* source,
                    ulong elements_per_row = Columns, ulong2 origin = 0,
                    bool transposed = false) {
  const T* corner = (const T*)source + origin.y * elements_per_row + origin.x;
  if constexpr (sizeof(T) == 2) {
    d.__elements = as_type<vec<T, 2>>(__msl_matrix_load_16(
        __msl_active_lanes(), corner, elements_per_row, transposed));
  } else {
    d.__elements = __msl_matrix_load_32(__msl_active_lanes(), corner,
                                        elements_per_row, transposed);
  }
}

template <
    class T, int Columns, int Rows, class Element,
    __ml::if_t<__is_same(T, __ml::bare_t<Element>) && !__is_const(Element)> = 0>
void simdgroup_store(simdgroup_matrix<T, Columns, Rows> a, Element* destination,
                     ulong elements_per_row = Columns, ulong2 origin = 0,
                     bool transposed = false) {
  T* corner = (T*)destination + origin.y * elements_per_row + origin.x;
  if constexpr (sizeof(T) == 2) {
    __msl_matrix_store_16(__msl_active_lanes(), as_type<uint>(a.__elements),
                          corner, elements_per_row, transposed);
  } else {
    __msl_matrix_store_32(__msl_active_lanes(), a.__elements, corner,
                          elements_per_row, transposed);
  }
}

template <class D, class A, class B, class C>
void simdgroup_multiply_accumulate(simdgroup_matrix<D, 8, 8>& d,
                                   simdgroup_matrix<A, 8, 8> a,
                                   simdgroup_matrix<B, 8, 8> b,
                                   simdgroup_matrix<C, 8, 8> c) {
  d.__elements = __ml::tile_product<D>(a.__elements, b.__elements,
                                       __ml::widened(c.__elements));
}

template <class D, class A, class B>
void simdgroup_multiply(simdgroup_matrix<D, 8, 8>& d,
                        simdgroup_matrix<A, 8, 8> a,
                        simdgroup_matrix<B, 8, 8> b) {
  d.__elements = __ml::tile_product<D>(a.__elements, b.__elements, 0.0f);
}

}  // namespace metal
