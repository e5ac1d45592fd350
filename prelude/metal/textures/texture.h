// <metal_texture>. Each class is one __rt::Image, which the front end fills in
// for a kernel's parameter. A texture has one level.

namespace metal {

enum class access { sample, read, write, read_write };
enum memory_coherence { memory_coherence_threadgroup, memory_coherence_device };

}  // namespace metal

namespace __ml {

template <class T, int Axes>
using point_t = choose_t<Axes == 1, T, vec<T, Axes == 1 ? 2 : Axes>>;

/// One `ushort` converts to `uint`, and needs no overloads of its own.
struct NoPoint;
template <int Axes>
using short_point_t = choose_t<Axes == 1, NoPoint, point_t<ushort, Axes>>;

template <class T, class Point>
vec<T, 3> padded(Point point, T next = 0) {
  if constexpr (shape<Point>::width == 1) {
    return {T(point), next, 0};
  } else if constexpr (shape<Point>::width == 2) {
    return {T(point.x), T(point.y), next};
  } else {
    return vec<T, 3>(point);
  }
}

template <class T>
constexpr constant bool is_detail =
    one_of<T, metal::level, metal::bias, metal::min_lod_clamp,
           metal::gradient2d, metal::gradient3d>;

/// What all textures have, apart from the methods that take a position.
template <class T, metal::access Access, int Axes>
struct Texture {
  static_assert(one_of<T, half, float, short, ushort, int, uint>,
                "a texture holds half, float, short, ushort, int or uint");
  using __Color = vec<T, 4>;

  Image __image = {};

  uint get_width(uint lod = 0) const {
    return __shrunk(__image.layout.width, lod);
  }

  /// A thread sees its own writes in any case.
  void fence() const {}

  static uint __shrunk(uint extent, uint lod) {
    return lod == 0 ? extent : metal::max(extent >> metal::min(lod, 31U), 1U);
  }

  __Color __read(uint3 at, uint lod) const {
    static_assert(Access != metal::access::write,
                  "a texture with access::write cannot be read");
    return read_texel<T>(__image, at, lod);
  }

  void __write(__Color color, uint3 at, uint lod) const {
    static_assert(
        Access == metal::access::write || Access == metal::access::read_write,
        "to be written, a texture needs access::write or access::read_write");
    write_texel<wide_t<T>>(__image, at, lod, vec<wide_t<T>, 4>(color));
  }

  template <class Operation>
  __Color __update(uint3 at, Operation operation) const {
    static_assert(Access == metal::access::read_write,
                  "for atomic operations, a texture needs access::read_write");
    return update_texel<T>(__image, at, operation);
  }

  Lookup<wide_t<T>, Axes> __look_up(metal::sampler s,
                                    point_t<float, Axes> coord,
                                    point_t<int, Axes> offset,
                                    uint layer) const {
    static_assert(Access == metal::access::sample,
                  "to be sampled, a texture needs access::sample");
    return {__image, s.__state, padded<float>(coord), padded<int>(offset),
            layer};
  }

  template <class... Detail>
  __Color __sample(metal::sampler s, point_t<float, Axes> coord,
                   point_t<int, Axes> offset, uint layer,
                   Detail... detail) const {
    const auto lookup = __look_up(s, coord, offset, layer);
    return narrowed<T>(lookup.sample((lookup.minifies(detail) || ...)));
  }
};

}  // namespace __ml

// In these, the last argument declares an array's parameter `layer`, and
// `index` is that or 0.
#define ML_TEXEL_UPDATE(name, Point, index, ...)                              \
  vec<T, 4> atomic_##name(Point coord, __VA_ARGS__ vec<T, 4> operand) const { \
    return this->__update(__ml::padded<uint>(coord, index),                   \
                          [=](auto cell) { return cell.name(operand.x); });   \
  }

#define ML_TEXEL_ACCESS(Point, index, ...)                                     \
  vec<T, 4> read(Point coord, __VA_ARGS__ uint lod = 0) const {                \
    return this->__read(__ml::padded<uint>(coord, index), lod);                \
  }                                                                            \
  void write(vec<T, 4> color, Point coord, __VA_ARGS__ uint lod = 0) const {   \
    this->__write(color, __ml::padded<uint>(coord, index), lod);               \
  }                                                                            \
  vec<T, 4> atomic_load(Point coord, __VA_ARGS__ __ml::sequence<int> = {})     \
      const {                                                                  \
    return this->__update(__ml::padded<uint>(coord, index),                    \
                          [](auto cell) { return cell.load(); });              \
  }                                                                            \
  void atomic_store(Point coord, __VA_ARGS__ vec<T, 4> color) const {          \
    this->__update(__ml::padded<uint>(coord, index),                           \
                   [=](auto cell) { return cell.store(color.x), T(); });       \
  }                                                                            \
  bool atomic_compare_exchange_weak(                                           \
      Point coord, __VA_ARGS__ vec<T, 4>* expected, vec<T, 4> desired) const { \
    const T hoped = expected->x;                                               \
    *expected =                                                                \
        this->__update(__ml::padded<uint>(coord, index), [=](auto cell) {      \
          T seen = hoped;                                                      \
          return cell.compare_exchange(&seen, desired.x), seen;                \
        });                                                                    \
    return expected->x == hoped;                                               \
  }                                                                            \
  ML_TEXEL_UPDATE(exchange, Point, index, __VA_ARGS__)                         \
  ML_TEXEL_UPDATE(fetch_add, Point, index, __VA_ARGS__)                        \
  ML_TEXEL_UPDATE(fetch_sub, Point, index, __VA_ARGS__)                        \
  ML_TEXEL_UPDATE(fetch_and, Point, index, __VA_ARGS__)                        \
  ML_TEXEL_UPDATE(fetch_or, Point, index, __VA_ARGS__)                         \
  ML_TEXEL_UPDATE(fetch_xor, Point, index, __VA_ARGS__)                        \
  ML_TEXEL_UPDATE(fetch_min, Point, index, __VA_ARGS__)                        \
  ML_TEXEL_UPDATE(fetch_max, Point, index, __VA_ARGS__)

#define ML_TEXTURE_METHODS(index, ...)                                         \
  using __Point = __ml::point_t<uint, Axes>;                                   \
  using __ShortPoint = __ml::short_point_t<Axes>;                              \
  using __Coord = __ml::point_t<float, Axes>;                                  \
  using __Offset = __ml::point_t<int, Axes>;                                   \
  ML_TEXEL_ACCESS(__Point, index, __VA_ARGS__)                                 \
  ML_TEXEL_ACCESS(__ShortPoint, index, __VA_ARGS__)                            \
  vec<T, 4> sample(metal::sampler s, __Coord coord,                            \
                   __VA_ARGS__ __Offset offset = 0) const {                    \
    return this->__sample(s, coord, offset, index);                            \
  }                                                                            \
  template <class Detail, if_t<is_detail<Detail>> = 0>                         \
  vec<T, 4> sample(metal::sampler s, __Coord coord, __VA_ARGS__ Detail detail, \
                   __Offset offset = 0) const {                                \
    return this->__sample(s, coord, offset, index, detail);                    \
  }                                                                            \
  template <class Detail, if_t<is_detail<Detail>> = 0>                         \
  vec<T, 4> sample(metal::sampler s, __Coord coord, __VA_ARGS__ Detail detail, \
                   metal::min_lod_clamp least, __Offset offset = 0) const {    \
    return this->__sample(s, coord, offset, index, detail, least);             \
  }                                                                            \
  vec<T, 4> gather(metal::sampler s, __Coord coord,                            \
                   __VA_ARGS__ __Offset offset = 0,                            \
                   metal::component part = metal::component::x) const {        \
    static_assert(Axes == 2, "only 2D textures have gather");                  \
    return narrowed<T>(this->__look_up(s, coord, offset, index).gather(part)); \
  }

namespace __ml {

template <class T, metal::access Access, int Axes>
struct SingleTexture : Texture<T, Access, Axes> {
  ML_TEXTURE_METHODS(0U, )
};

template <class T, metal::access Access, int Axes>
struct LayeredTexture : Texture<T, Access, Axes> {
  ML_TEXTURE_METHODS(layer, uint layer, )

  uint get_array_size() const {
    return Axes == 1 ? this->__image.layout.height : this->__image.layout.depth;
  }
};

}  // namespace __ml

#define ML_TEXTURE(name, Base, axes, usual)                  \
  template <class T, access Access = access::usual,          \
            memory_coherence = memory_coherence_threadgroup> \
  struct name : __ml::Base<T, Access, axes>

#define ML_EXTENT(name)                                    \
  uint get_##name(uint lod = 0) const {                    \
    return this->__shrunk(this->__image.layout.name, lod); \
  }

// The specification gives 1D textures no levels.
#define ML_LEVELS(count) \
  uint get_num_mip_levels() const { return count; }

namespace metal {

// clang-format off
ML_TEXTURE(texture1d, SingleTexture, 1, sample) { ML_LEVELS(0) };
ML_TEXTURE(texture1d_array, LayeredTexture, 1, sample) { ML_LEVELS(0) };
ML_TEXTURE(texture2d, SingleTexture, 2, sample) {
  ML_EXTENT(height) ML_LEVELS(1)
};
ML_TEXTURE(texture2d_array, LayeredTexture, 2, sample) {
  ML_EXTENT(height) ML_LEVELS(1)
};
ML_TEXTURE(texture3d, SingleTexture, 3, sample) {
  ML_EXTENT(height) ML_EXTENT(depth) ML_LEVELS(1)
};
ML_TEXTURE(texture_buffer, SingleTexture, 1, read) {
  static_assert(Access != access::sample, "a texture buffer cannot be sampled");
};
// clang-format on

template <class T, access Access, int Axes>
bool is_null_texture(const __ml::Texture<T, Access, Axes>& texture) {
  return texture.__image.layout.format.word == 0;
}

}  // namespace metal
