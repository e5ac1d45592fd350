// The names of scalars and vectors, at the top level and again in `metal`.

#define ML_TYPE_NAME(name, ...) \
  using name = __VA_ARGS__;     \
  namespace metal {             \
  using name = __VA_ARGS__;     \
  }

ML_TYPE_NAME(uchar, unsigned char)
ML_TYPE_NAME(ushort, unsigned short)
ML_TYPE_NAME(uint, unsigned int)
ML_TYPE_NAME(ulong, unsigned long)
ML_TYPE_NAME(int8_t, signed char)
ML_TYPE_NAME(uint8_t, unsigned char)
ML_TYPE_NAME(int16_t, short)
ML_TYPE_NAME(uint16_t, unsigned short)
ML_TYPE_NAME(int32_t, int)
ML_TYPE_NAME(uint32_t, unsigned int)
ML_TYPE_NAME(int64_t, long)
ML_TYPE_NAME(uint64_t, unsigned long)
ML_TYPE_NAME(size_t, unsigned long)
ML_TYPE_NAME(ptrdiff_t, long)
ML_TYPE_NAME(intptr_t, long)
ML_TYPE_NAME(uintptr_t, unsigned long)
ML_TYPE_NAME(nullptr_t, decltype(nullptr))

namespace metal {
using half = __msl::half;
using bfloat = __msl::bfloat;
}  // namespace metal

#define ML_VECTOR_NAME(scalar, T, N)               \
  ML_TYPE_NAME(scalar##N, __vectors::vector<T[N]>) \
  ML_TYPE_NAME(packed_##scalar##N, __vectors::packed<__vectors::vector<T[N]>>)

#define ML_VECTOR_NAMES(scalar, T) \
  ML_VECTOR_NAME(scalar, T, 2)     \
  ML_VECTOR_NAME(scalar, T, 3)     \
  ML_VECTOR_NAME(scalar, T, 4)

ML_VECTOR_NAMES(bool, bool)
ML_VECTOR_NAMES(char, char)
ML_VECTOR_NAMES(uchar, unsigned char)
ML_VECTOR_NAMES(short, short)
ML_VECTOR_NAMES(ushort, unsigned short)
ML_VECTOR_NAMES(int, int)
ML_VECTOR_NAMES(uint, unsigned int)
ML_VECTOR_NAMES(long, long)
ML_VECTOR_NAMES(ulong, unsigned long)
ML_VECTOR_NAMES(half, half)
ML_VECTOR_NAMES(bfloat, bfloat)
ML_VECTOR_NAMES(float, float)

namespace metal {

// Being uniform is a promise to Apple's optimiser, and changes no value.
template <class T>
using uniform = T;
template <class T>
ML_CONSTEXPR T make_uniform(T value) {
  return value;
}

}  // namespace metal
