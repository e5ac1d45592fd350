#include <algorithm>
#include <bit>
#include <cmath>

#include "base/format.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

struct Format {
  const char* name;
  std::vector<int> widths;
  bool is_srgb = false;

  bool has_sign() const { return *name == 's'; }
  double levels(size_t i) const { return (1 << (widths[i] - has_sign())) - 1; }

  int level_in(uint32_t word, size_t i) const {
    for (size_t k = 0; k < i; ++k) {
      word >>= widths[k];
    }
    const int field = static_cast<int>(word % (1U << widths[i]));
    return field > levels(i) ? field - (1 << widths[i]) : field;
  }

  /// The level of `value`, before it is rounded.
  double encode(double value, size_t i) const {
    double unit =
        std::isnan(value) ? 0 : std::clamp(value, has_sign() ? -1.0 : 0, 1.0);
    if (is_srgb && i < 3) {
      unit = unit < 0.0031308 ? 12.92 * unit
                              : 1.055 * std::pow(unit, 1 / 2.4) - 0.055;
    }
    return unit * levels(i);
  }

  double decode(uint32_t word, size_t i) const {
    const double unit = std::max(level_in(word, i) / levels(i), -1.0);
    if (is_srgb && i < 3) {
      return unit <= 0.04045 ? unit / 12.92
                             : std::pow((unit + 0.055) / 1.055, 2.4);
    }
    return unit;
  }
};

const Format formats[] = {
    {"unorm4x8", {8, 8, 8, 8}},     {"snorm4x8", {8, 8, 8, 8}},
    {"unorm2x16", {16, 16}},        {"snorm2x16", {16, 16}},
    {"unorm10a2", {10, 10, 10, 2}}, {"snorm10a2", {10, 10, 10, 2}},
    {"unorm565", {5, 6, 5}},        {"unorm4x8", {8, 8, 8, 8}, true}};

/// A thread is given four floats and a word, which has each 16 bits once.
std::vector<uint32_t> inputs_for(DType dtype) {
  const double special[] = {0,    -0.0, 1,        -1,        0.5,
                            1e-7, 7,    INFINITY, -INFINITY, NAN};
  Random random(8);
  std::vector<uint32_t> in;
  for (uint32_t i = 0; i < 65536; ++i) {
    for (int k = 0; k < 4; ++k) {
      const double value = random.between(0, 7) == 0
                               ? special[random.between(0, 9)]
                               : random.real(-1.1, 1.1);
      in.push_back(std::bit_cast<uint32_t>(
          static_cast<float>(rounded_to(dtype, value))));
    }
    in.push_back(i * 0x9e3779b1);
  }
  return in;
}

std::string body_for(DType dtype) {
  std::string body;
  for (const Format& format : formats) {
    body += formatted(
        "{{ {0}{1} v;\nfor (int i = 0; i < {1}; ++i) v[i] = "
        "as_type<float>(in[i]);\n"
        "*out++ = pack_{0}_to_{3}{2}(v);\nv = unpack_{2}_{3}to_{0}(in[4]);\n"
        "for (int i = 0; i < {1}; ++i) *out++ = as_type<uint>(float(v[i])); "
        "}}\n",
        msl_name_of(dtype), format.widths.size(), format.name,
        format.is_srgb ? "srgb_" : "");
  }
  return body;
}
const std::string of_floats = counted(body_for(DType::float32));
const std::string of_halves = counted(body_for(DType::float16));

class Pack : public StdlibTest {
 protected:
  void check_all(DType dtype) {
    size_t results = 0;
    for (const Format& format : formats) {
      results += 1 + format.widths.size();
    }
    const std::vector<uint32_t> in = inputs_for(dtype);
    const std::vector<uint32_t> out =
        evaluate("uint", dtype == DType::float16 ? of_halves : of_floats, in,
                 results, 5);
    const uint32_t* actual = out.data();
    for (size_t first = 0; first < in.size(); first += 5) {
      for (const Format& format : formats) {
        const uint32_t word = *actual++;
        // Float arithmetic comes before the rounding, and sRGB's has a pow.
        const double slack = format.is_srgb ? 1e-6 : 6e-8;
        for (size_t i = 0; i < format.widths.size(); ++i) {
          const float value = std::bit_cast<float>(in[first + i]);
          const float unpacked = std::bit_cast<float>(*actual++);
          if (std::abs(format.level_in(word, i) - format.encode(value, i)) >
              0.5 + slack * format.levels(i)) {
            FAIL() << format.name << " packs " << value << " in field " << i
                   << " as " << format.level_in(word, i);
          }
          if (!is_close(unpacked, format.decode(in[first + 4], i),
                        {epsilon_of(dtype) / 2 + slack,
                         dtype == DType::float16 ? 0x1p-25 : 0})) {
            FAIL() << format.name << " unpacks field " << i << " of "
                   << in[first + 4] << " as " << unpacked;
          }
        }
      }
    }
  }
};
METALLOID_ON_EVERY_DEVICE(Pack);

TEST_P(Pack, Floats) { check_all(DType::float32); }
TEST_P(Pack, SlowHalves) { check_all(DType::float16); }

}  // namespace
}  // namespace metalloid::test
