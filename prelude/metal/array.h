// <metal_array>

namespace metal {

template <class T, unsigned long N>
struct array {
  using value_type = T;
  using size_type = unsigned long;
  using difference_type = long;

  T __elements[N ? N : 1];

  ML_CONSTEXPR T& operator[](size_type i) { return __elements[i]; }
  ML_CONSTEXPR const T& operator[](size_type i) const { return __elements[i]; }
  static constexpr size_type size() { return N; }
  static constexpr size_type max_size() { return N; }
  static constexpr bool empty() { return N == 0; }
  constexpr T& front() { return __elements[0]; }
  constexpr const T& front() const { return __elements[0]; }
  constexpr T& back() { return __elements[N - 1]; }
  constexpr const T& back() const { return __elements[N - 1]; }
  constexpr T* data() { return __elements; }
  constexpr const T* data() const { return __elements; }
  constexpr T* begin() { return __elements; }
  constexpr const T* begin() const { return __elements; }
  constexpr T* end() { return __elements + N; }
  constexpr const T* end() const { return __elements + N; }
};

}  // namespace metal
