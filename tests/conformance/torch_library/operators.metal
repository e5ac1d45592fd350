// PyTorch's own kernel templates, registered as its operators register them.
#include <c10/metal/indexing.h>

using namespace metal;

DEFINE_UNARY_FLOATING_FUNCTOR(exp);

struct mul_functor {
  template <class T>
  T operator()(const T a, const T b) {
    return c10::metal::mul(a, b);
  }
};

struct scale_functor {
  template <class T>
  T operator()(const T a, const T alpha) {
    return a * alpha;
  }
};

struct add_functor {
  template <class T>
  T operator()(const T a, const T b, const T alpha) {
    return a + alpha * b;
  }
};

struct lerp_functor {
  template <class T>
  T operator()(const T a, const T b, const T weight) {
    return a + weight * (b - a);
  }
};

struct addcmul_functor {
  template <class T>
  T operator()(const T a, const T b, const T c, const T alpha) {
    return a + alpha * b * c;
  }
};

REGISTER_UNARY_OP(exp, bfloat, bfloat);
REGISTER_UNARY_ALPHA_OP(scale, float, float, float);
REGISTER_OPMATH_BINARY_OP(mul, half, half);
REGISTER_BINARY_ALPHA_OP(add, long, long, long);
REGISTER_OPMATH_TERNARY_OP(lerp, bfloat, bfloat);
REGISTER_TERNARY_ALPHA_OP(addcmul, float, float, float);
