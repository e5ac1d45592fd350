// The names of scalars and vectors, at the top level and again in `metal`.

#define ML_TYPE_NAME(name, ...) \
  typedef __VA_ARGS__ name;     \
  namespace metal {             \
  using ::name;                 \
  }

ML_TYPE_NAME(half, _Float16)
ML_TYPE_NAME(bfloat, __bf16)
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

template <class T, int N>
struct __msl_packed;

namespace metal {

template <class T, int N>
using vec = T __attribute__((ext_vector_type(N)));
template <class T, int N>
using packed_vec = __msl_packed<T, N>;

}  // namespace metal

#define ML_VECTOR_NAME(T, N)                                \
  ML_TYPE_NAME(T##N, T __attribute__((ext_vector_type(N)))) \
  ML_TYPE_NAME(packed_##T##N, __msl_packed<T, N>)

#define ML_VECTOR_NAMES(T) \
  ML_VECTOR_NAME(T, 2) ML_VECTOR_NAME(T, 3) ML_VECTOR_NAME(T, 4)

ML_VECTOR_NAMES(bool)
ML_VECTOR_NAMES(char)
ML_VECTOR_NAMES(uchar)
ML_VECTOR_NAMES(short)
ML_VECTOR_NAMES(ushort)
ML_VECTOR_NAMES(int)
ML_VECTOR_NAMES(uint)
ML_VECTOR_NAMES(long)
ML_VECTOR_NAMES(ulong)
ML_VECTOR_NAMES(half)
ML_VECTOR_NAMES(bfloat)
ML_VECTOR_NAMES(float)

namespace metal {

// Being uniform is a promise to Apple's optimiser, and changes no value.
template <class T>
using uniform = T;
template <class T>
constexpr T make_uniform(T value) {
  return value;
}

}  // namespace metal
