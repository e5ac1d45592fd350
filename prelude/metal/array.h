// <metal_array>

#define ML_ARRAY_ACCESS(qualifiers)                                       \
  constexpr qualifiers T& operator[](size_type i) qualifiers {            \
    return __elements[i];                                                 \
  }                                                                       \
  constexpr qualifiers T& front() qualifiers { return __elements[0]; }    \
  constexpr qualifiers T& back() qualifiers { return __elements[N - 1]; } \
  constexpr qualifiers T* data() qualifiers { return __elements; }        \
  constexpr qualifiers T* begin() qualifiers { return __elements; }       \
  constexpr qualifiers T* end() qualifiers { return __elements + N; }
#define ML_ARRAY_READING(space) ML_ARRAY_ACCESS(const space)

namespace metal {

template <class T, size_t N>
struct array {
  using value_type = T;
  using size_type = size_t;
  using difference_type = ptrdiff_t;

  T __elements[N ? N : 1];

  static constexpr size_type size() { return N; }
  static constexpr size_type max_size() { return N; }
  static constexpr bool empty() { return N == 0; }
  ML_FOR_WRITABLE_SPACES(ML_ARRAY_ACCESS)
  ML_FOR_ALL_SPACES(ML_ARRAY_READING)
};

}  // namespace metal
