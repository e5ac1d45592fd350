// Samplers, and the options of sample() and gather().

#define ML_FILTERS {nearest, linear, bicubic}
#define ML_ADDRESSES \
  {clamp_to_edge, clamp_to_zero, clamp_to_border, repeat, mirrored_repeat}

namespace metal {

// Their values are those of ../../entry/textures.h.
enum class filter ML_FILTERS;
enum class mag_filter ML_FILTERS;
enum class min_filter ML_FILTERS;
enum class address ML_ADDRESSES;
enum class s_address ML_ADDRESSES;
enum class t_address ML_ADDRESSES;
enum class r_address ML_ADDRESSES;
enum class border_color { transparent_black, opaque_black, opaque_white };
enum class coord { normalized, pixel };

enum class mip_filter { none, nearest, linear };
enum class compare_func {
  none,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  always,
  never,
};
enum class component { x, y, z, w };

struct max_anisotropy {
  constexpr max_anisotropy(int most) : value(most) {}
  int value;
};
struct lod_clamp {
  constexpr lod_clamp(float lowest, float highest)
      : min(lowest), max(highest) {}
  float min, max;
};
struct level {
  constexpr level(float number) : lod(number) {}
  float lod;
};
struct bias {
  constexpr bias(float number) : value(number) {}
  float value;
};
struct min_lod_clamp {
  constexpr min_lod_clamp(float number) : lod(number) {}
  float lod;
};
struct gradient2d {
  constexpr gradient2d(float2 x, float2 y) : dPdx(x), dPdy(y) {}
  float2 dPdx, dPdy;
};
struct gradient3d {
  constexpr gradient3d(float3 x, float3 y) : dPdx(x), dPdy(y) {}
  float3 dPdx, dPdy;
};

}  // namespace metal

namespace __ml {

using __rt::SamplerState;

#define ML_SETTING(Option, ...)                                      \
  constexpr SamplerState set(SamplerState state, metal::Option to) { \
    using S = SamplerState;                                          \
    return state __VA_ARGS__;                                        \
  }
ML_SETTING(filter, .with(S::mag_filter, to).with(S::min_filter, to))
ML_SETTING(mag_filter, .with(S::mag_filter, to))
ML_SETTING(min_filter, .with(S::min_filter, to))
ML_SETTING(
    address,
    .with(S::address_x, to).with(S::address_y, to).with(S::address_z, to))
ML_SETTING(s_address, .with(S::address_x, to))
ML_SETTING(t_address, .with(S::address_y, to))
ML_SETTING(r_address, .with(S::address_z, to))
ML_SETTING(border_color, .with(S::border, to))
ML_SETTING(coord, .with(S::counts_pixels, to))
ML_SETTING(lod_clamp, .with(S::always_minifies, to.min > 0)
                          .with(S::never_minifies, to.max <= 0))

// These concern only mipmaps and depth textures.
ML_SETTING(mip_filter)
ML_SETTING(compare_func)
ML_SETTING(max_anisotropy)

template <class T>
constexpr constant bool is_setting =
    one_of<T, metal::filter, metal::mag_filter, metal::min_filter,
           metal::address, metal::s_address, metal::t_address, metal::r_address,
           metal::border_color, metal::coord, metal::lod_clamp,
           metal::mip_filter, metal::compare_func, metal::max_anisotropy>;

template <class... Settings>
constexpr SamplerState state_with(Settings... settings) {
  SamplerState state = {0};
  ((state = set(state, settings)), ...);
  return state;
}

}  // namespace __ml

namespace metal {

struct sampler {
  constexpr sampler() : __state{0} {}

  template <class... Settings,
            __ml::if_t<(__ml::is_setting<Settings> && ...)> = 0>
  constexpr sampler(Settings... settings)
      : __state(__ml::state_with(settings...)) {}

  __rt::SamplerState __state;
};

}  // namespace metal
