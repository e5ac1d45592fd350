#include <bit>
#include <cmath>

#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

// Values travel as bits, so that a NaN keeps its sign.
const std::string calls = counted(R"(
  using V = vec<T, 2>;
  const T x = as_type<T>(Bits(in[0])), y = as_type<T>(Bits(in[1]));
  const V v(x, y), w(y, y);
#define BOTH_FORMS(f) *out++ = f(x); *out++ = f(V(y, x)).y;
  BOTH_FORMS(isnan) BOTH_FORMS(isinf) BOTH_FORMS(isfinite)
  BOTH_FORMS(isnormal) BOTH_FORMS(signbit)
  *out++ = isordered(x, y);
  *out++ = isordered(v, w).x;
  *out++ = isunordered(v, w).x;
  *out++ = (v < w).x;
  *out++ = (v >= w).x;
  *out++ = (v == w).x;
  *out++ = (v != w).x;
  *out++ = all(v > V(0));
  *out++ = any(v > V(0));
  *out++ = select(uint2(1, 2), uint2(3, 4), signbit(v)).y;
  *out++ = isunordered(x, y) ? isnan(nextafter(x, y)) : as_type<Bits>(nextafter(x, y));
)");

class Relational : public StdlibTest {
 protected:
  void check_all(bool is_half, const std::vector<uint32_t>& patterns,
                 const std::vector<uint32_t>& special) {
    const uint32_t sign = is_half ? 1U << 15 : 1U << 31;
    const auto value_of = [&](uint32_t bits) {
      return is_half ? from_half(bits) : std::bit_cast<float>(bits);
    };
    std::vector<uint32_t> in;
    for (const uint32_t x : special) {
      for (const uint32_t y : special) {
        in.insert(in.end(),
                  {x, y, x | sign, y, x, y | sign, x | sign, y | sign});
      }
    }
    Random random(9);
    for (const uint32_t x : patterns) {
      in.insert(in.end(),
                {x, patterns[random.between(0, patterns.size() - 1)]});
    }
    std::vector<uint32_t> expected;
    for (size_t i = 0; i < in.size(); i += 2) {
      const float x = value_of(in[i]);
      const float y = value_of(in[i + 1]);
      const bool is_normal =
          std::isnormal(x) && (!is_half || std::abs(x) >= 0x1p-14F);
      for (const bool result : {std::isnan(x), std::isinf(x), std::isfinite(x),
                                is_normal, (in[i] & sign) != 0}) {
        expected.insert(expected.end(), 2, result);
      }
      const bool is_ordered = !std::isunordered(x, y);
      const uint32_t neighbour = x == y ? in[i + 1]
                                 : x == 0
                                     ? (in[i + 1] & sign) + 1
                                     : in[i] + ((x < y) == (x > 0) ? 1 : -1);
      expected.insert(
          expected.end(),
          {is_ordered, is_ordered, !is_ordered, (x < y), (x >= y), x == y,
           x != y, x > 0 && y > 0, x > 0 || y > 0,
           (in[i + 1] & sign) != 0 ? 4U : 2U, is_ordered ? neighbour : 1});
    }
    std::string body = is_half ? "using T = half; using Bits = ushort;"
                               : "using T = float; using Bits = uint;";
    body += calls;
    EXPECT_TRUE(all_equal(
        evaluate("uint", body, in, expected.size() / (in.size() / 2), 2),
        expected));
  }
};
METALLOID_ON_EVERY_DEVICE(Relational);

TEST_P(Relational, Floats) {
  check_all(false, Random(10).integers<uint32_t>(10000),
            {0, 1, 0x007fffff, 0x00800000, 0x3f800000, 0x7f7fffff, 0x7f800000,
             0x7fc00000});
}

TEST_P(Relational, EveryHalf) {
  std::vector<uint32_t> patterns;
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    patterns.push_back(bits);
  }
  check_all(true, patterns,
            {0, 1, 0x03ff, 0x0400, 0x3c00, 0x7bff, 0x7c00, 0x7e00});
}

}  // namespace
}  // namespace metalloid::test
