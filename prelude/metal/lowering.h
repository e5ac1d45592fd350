// What the front end needs in order to spell some declarations.

/// Makes one word of a type such as `unsigned int` or `float[2]`.
template <class T>
using __type = T;

template <class T>
ML_INLINE void __assign_bytes(T& target, const T& source) {
  for (unsigned long i = 0; i != sizeof(T); ++i) {
    ((unsigned char*)&target)[i] = ((const unsigned char*)&source)[i];
  }
}
