// Real textures and samplers must give what the CPU does, which
// tests/python/textures compares with the specification.
#include "metal/naive.h"
#include "metalloid/texture.h"
#include "support/checks.h"
#include "support/data.h"
#include "support/full_run.h"

namespace metalloid::test {
namespace {

constexpr std::string_view texture_source = R"(
using namespace metal;
template <class T> kernel void
halve(texture2d<T, access::write> target [[texture(40)]], texture2d<T> source,
    device vec<T, 4>* seen [[buffer(0)]], uint2 at [[thread_position_in_grid]]) {
  seen[at.y * 4 + at.x] = source.read(at);
  target.write(source.read(at).wzyx / 2, at);
}
template [[host_name("float")]] kernel decltype(halve<float>) halve<float>;
template [[host_name("uint")]] kernel decltype(halve<uint>) halve<uint>;
template [[host_name("sint")]] kernel decltype(halve<int>) halve<int>;

kernel void kinds(texture3d<float, access::write> target, texture1d<float> line,
                  texture1d_array<float> lines, texture2d_array<float> planes,
                  texture3d<float> volume, sampler s [[sampler(3)]],
                  uint3 at [[thread_position_in_grid]]) {
  const float3 p = float3(at) * 0.7 - 0.6;
  target.write(float4(line.sample(s, p.x).x, lines.sample(s, p.x, at.y).y,
                      planes.sample(s, p.xy, at.z).z, volume.sample(s, p).w), at);
}

kernel void tally(texture2d<uint, access::read_write> cells,
                  texture2d<uint, access::write> marks) {
  cells.atomic_fetch_add(uint2(1), 1);
  marks.write(7, uint2(0));
}
kernel void flat(texture_buffer<float> texels) {}
)";

class MetalTextures : public OnTheDouble {
 protected:
  using Contents = std::vector<uint8_t>;

  /// Of bytes under 100, which make no NaN.
  static Array noise(const Device& on, Shape shape, DType dtype) {
    const uint64_t size = on.empty(shape, dtype).size_bytes();
    return on.array(Random(size).integers<uint8_t>(size, 100))
        .reinterpret(dtype)
        .reshape(std::move(shape));
  }

  static Contents contents(const Array& array) {
    return array.reinterpret(DType::uint8).to_vector<uint8_t>();
  }

  /// The source is upside down, and the target a window that is not all
  /// written.
  static std::pair<Contents, Contents> mixed(const Device& on,
                                             const std::string& format,
                                             int64_t channels, DType dtype) {
    const std::string type = format.substr(format.size() - 4);
    const Kernel kernel = on.compile(texture_source)
                              .kernel(type.ends_with("int") ? type : "float");
    const auto count = static_cast<uint64_t>(channels);
    const Array canvas = noise(on, {6, 7, count}, dtype);
    const Array source =
        noise(on, {3, 5, count}, dtype)
            .view({3, 5, count}, {-5 * channels, channels, 1}, 10 * channels);
    const Array target =
        canvas.view({4, 5, count}, {7 * channels, channels, 1}, 8 * channels);
    const Array seen = on.zeros({3, 4, 4}, *kernel.parameters()[2].dtype);
    kernel.launch(kernel.plan(Threads{4, 3}),
                  {Texture{target, format}, Texture{source, format}, seen});
    return {contents(canvas), contents(seen)};
  }

  static Contents sampled(const Device& on, const Sampler& sampler) {
    const Kernel kernel = on.compile(texture_source).kernel("kinds");
    const Array target = on.zeros({3, 4, 5, 4}, DType::float32);
    const Array planes = noise(on, {3, 2, 5, 4}, DType::uint8);
    Sequence steps(on);
    steps.add(kernel, kernel.plan(Threads{5, 4, 3}),
              {target, noise(on, {7, 4}, DType::uint8),
               noise(on, {4, 3, 4}, DType::uint8), planes, planes, sampler});
    steps.replay();
    return contents(target);
  }

  Device cpu = Device::open("cpu");
};

TEST_F(MetalTextures, Formats) {
  const std::vector<std::pair<std::string, DType>> kinds = {
      {"8unorm", DType::uint8},   {"8unorm_srgb", DType::uint8},
      {"8snorm", DType::int8},    {"8uint", DType::uint8},
      {"8sint", DType::int8},     {"16unorm", DType::uint16},
      {"16snorm", DType::int16},  {"16uint", DType::uint16},
      {"16sint", DType::int16},   {"16float", DType::float16},
      {"32uint", DType::uint32},  {"32sint", DType::int32},
      {"32float", DType::float32}};
  size_t turn = 0;
  for (const auto& [kind, dtype] : kinds) {
    for (const std::string order : {"r", "rg", "rgba", "bgra"}) {
      const bool is_wanted = order == "bgra" ? kind.starts_with("8unorm")
                                             : turn++ % 4 == 0 || is_full_run();
      const auto channels = static_cast<int64_t>(order.size());
      if (is_wanted) {
        EXPECT_EQ(mixed(device, order + kind, channels, dtype),
                  mixed(cpu, order + kind, channels, dtype))
            << order << kind;
      }
    }
  }
}

TEST_F(MetalTextures, KindsAndSamplersInASequence) {
  using enum Sampler::Address;
  for (const Sampler& sampler : std::vector<Sampler>{
           {.axis_addresses = {repeat, mirrored_repeat, clamp_to_zero}},
           {.filter = Sampler::Filter::linear,
            .axis_addresses = {clamp_to_border, clamp_to_edge, clamp_to_border},
            .border_color = Sampler::BorderColor::opaque_white,
            .coord = Sampler::Coord::pixel}}) {
    EXPECT_EQ(sampled(device, sampler), sampled(cpu, sampler));
  }
}

TEST_F(MetalTextures, ARewrittenEntryKeepsItsTextures) {
  const Kernel kernel = device.compile(texture_source).kernel("uint");
  const Array image = device.array(std::vector<uint32_t>{2, 4, 6, 8});
  const Array seen = device.zeros({4}, DType::uint32);
  const Array texel = image.reshape({1, 1, 4});
  kernel.launch(kernel.plan(Threads{1, 1}), {texel, texel, seen});
  EXPECT_NE(controls.last_source.find("MetalloidTable"), std::string::npos);
  EXPECT_EQ(image.to_vector<uint32_t>(), (std::vector<uint32_t>{4, 3, 2, 1}));
}

TEST_F(MetalTextures, AtomicsAndWhatMetalCannotBind) {
  const Library library = device.compile(texture_source);
  const auto launch = [&](const char* name, std::vector<Argument> arguments) {
    const Kernel kernel = library.kernel(name);
    kernel.launch(kernel.plan(Threads{5}), arguments);
  };
  const Array cells = device.zeros({2, 2}, DType::uint32);
  launch("tally", {cells, device.zeros({1, 1}, DType::uint32)});
  EXPECT_EQ(cells.to_vector<uint32_t>(), (std::vector<uint32_t>{0, 0, 0, 5}));
  EXPECT_TRUE(throws<ArgumentError>([&] { launch("tally", {cells, cells}); },
                                    {{"overlaps 'marks'"}}));
  const Array wide = device.zeros({1, 16385}, DType::uint32);
  EXPECT_TRUE(throws<ArgumentError>([&] { launch("tally", {wide, cells}); },
                                    {{"cells", "16384"}}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { launch("flat", {device.zeros({4}, DType::float32)}); },
      {{"texture buffer"}}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { sampled(device, {.filter = Sampler::Filter::bicubic}); },
      {{"bicubic", "constexpr"}}));
}

}  // namespace
}  // namespace metalloid::test
