// What depends on the host compiler's own macros. It is not preprocessed or
// pruned, so every kernel pays for all of it.

namespace __raw {

#if defined(__aarch64__)
constexpr bool converts_half = true;
inline float half_to_float(unsigned short bits) {
  __fp16 value;
  __builtin_memcpy(&value, &bits, 2);
  return value;
}
inline unsigned short float_to_half(float x) {
  const __fp16 value = x;
  unsigned short bits;
  __builtin_memcpy(&bits, &value, 2);
  return bits;
}
#else
// g++ does not vectorise a loop that holds F16C's conversions, and does
// vectorise the portable ones.
constexpr bool converts_half = false;
float half_to_float(unsigned short bits);
unsigned short float_to_half(float x);
#endif

}  // namespace __raw
