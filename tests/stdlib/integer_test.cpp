#include <algorithm>
#include <bit>
#include <limits>

#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

const std::vector<std::string> calls = {
    "abs(x)",
    "absdiff(x, y)",
    "addsat(x, y)",
    "subsat(x, y)",
    "hadd(x, y)",
    "rhadd(x, y)",
    "mulhi(x, y)",
    "madhi(x, y, z)",
    "madsat(x, y, z)",
    "median3(x, y, z)",
    "clamp(x, y, z)",
    "clz(x)",
    "ctz(x)",
    "popcount(x)",
    "reverse_bits(x)",
    "rotate(x, y)",
    "extract_bits(x, 2, 5)",
    "insert_bits(x, y, 2, 5)",
    "(V(x) << V(y)).x",
    "(V(x) >> V(y)).y",
    "min(x, y)",
    "max(V(x), V(y)).x",
    "min3(x, y, z)",
    "max3(x, y, z)",
    "select(x, y, z < 1)",
    "absdiff(V(x), V(y)).y",
    "extract_bits(V(x), 0, 8 * sizeof(x)).y",
    "extract_bits(x, 3, 0)",
    "insert_bits(V(x), V(y), 0, 8 * sizeof(x)).y",
    "insert_bits(x, y, 3, 0)"};

std::string body_of_calls() {
  std::string text =
      "using V = vec<Value, 2>;\nconst Value x = in[0], y = in[1], z = "
      "in[2];\n";
  for (const std::string& call : calls) {
    text += "*out++ = " + call + ";\n";
  }
  return text;
}
const std::string body = counted(body_of_calls());

/// The value of each of `calls`, in arithmetic that cannot overflow.
template <class T>
std::vector<Wide> expected_for(Wide x, Wide y, Wide z) {
  constexpr int width = sizeof(T) * 8;
  const auto saturated = [](Wide value) {
    return std::clamp<Wide>(value, std::numeric_limits<T>::min(),
                            std::numeric_limits<T>::max());
  };
  const auto bits = std::make_unsigned_t<T>(x);
  const int count = int(y & (width - 1));
  Wide reversed = 0;
  for (int i = 0; i < width; ++i) {
    reversed = reversed * 2 + (bits >> i & 1);
  }
  using Product = std::conditional_t<std::is_signed_v<T>, Wide, UnsignedWide>;
  const Product product = Product(x) * Product(y);
  const Wide field = x >> 2 & 31;
  return {x < 0 ? -x : x,
          x < y ? y - x : x - y,
          saturated(x + y),
          saturated(x - y),
          (x + y) >> 1,
          (x + y + 1) >> 1,
          Wide(product >> width),
          Wide(product >> width) + z,
          saturated(Wide(
              std::min<Product>(product + z, std::numeric_limits<T>::max()))),
          x + y + z - std::min({x, y, z}) - std::max({x, y, z}),
          std::min(std::max(x, y), z),
          std::countl_zero(bits),
          std::countr_zero(bits),
          std::popcount(bits),
          reversed,
          std::rotl(bits, count),
          std::is_signed_v<T> && field >= 16 ? field - 32 : field,
          (x & ~124) | (y & 31) << 2,
          x << count,
          x >> count,
          std::min(x, y),
          std::max(x, y),
          std::min({x, y, z}),
          std::max({x, y, z}),
          z < 1 ? y : x,
          x < y ? y - x : x - y,
          x,
          0,
          y,
          x};
}

class Integers : public StdlibTest {
 protected:
  template <class T>
  void check_all(const std::string& type) {
    const T edges[] = {0, 1, T(-1), std::numeric_limits<T>::min(),
                       std::numeric_limits<T>::max()};
    Random random(3);
    std::vector<T> in(3 * 4096);
    for (T& value : in) {
      value = random.bits() % 2 ? edges[random.bits() % 5] : T(random.bits());
    }
    const std::vector<T> out = evaluate(type, body, in, calls.size());
    for (size_t i = 0; i < in.size() / 3; ++i) {
      const T* a = &in[i * 3];
      const std::vector<Wide> expected = expected_for<T>(a[0], a[1], a[2]);
      for (size_t f = 0; f < calls.size(); ++f) {
        ASSERT_EQ(+out[i * calls.size() + f], +T(expected[f]))
            << calls[f] << " of " << +a[0] << ", " << +a[1] << ", " << +a[2];
      }
    }
  }
};
METALLOID_ON_EVERY_DEVICE(Integers);

TEST_P(Integers, Char) { check_all<int8_t>("char"); }
TEST_P(Integers, Ushort) { check_all<uint16_t>("ushort"); }
TEST_P(Integers, Int) { check_all<int32_t>("int"); }
TEST_P(Integers, Uint) { check_all<uint32_t>("uint"); }
TEST_P(Integers, Long) { check_all<int64_t>("long"); }

TEST_P(Integers, SlowUlong) { check_all<uint64_t>("ulong"); }

const std::string short_products = counted(R"(
    const int x = int(in[0]) - (1 << 23), y = int(in[1]) - (1 << 23);
    out[0] = mul24(in[0], in[1]);
    out[1] = mad24(in[0], in[1], in[2]);
    out[2] = mul24(int2(0, x), int2(y)).y;
    out[3] = mad24(x, y, -int(in[2]));)");

TEST_P(Integers, ProductsOf24Bits) {
  std::vector<uint32_t> in = Random(12).integers<uint32_t>(3 * 1024, 1 << 24);
  in[0] = in[1] = (1 << 24) - 1;
  in[3] = in[4] = 0;
  std::vector<uint32_t> expected;
  for (size_t i = 0; i < in.size(); i += 3) {
    const uint32_t product = in[i] * in[i + 1];
    const uint32_t centred = (in[i] - (1U << 23)) * (in[i + 1] - (1U << 23));
    expected.insert(expected.end(), {product, product + in[i + 2], centred,
                                     centred - in[i + 2]});
  }
  EXPECT_TRUE(all_equal(evaluate("uint", short_products, in, 4), expected));
}

}  // namespace
}  // namespace metalloid::test
