// Addressing and filtering. `Axes` counts the axes that are filtered. The next
// one, if the texture has it, is its layer.

namespace __ml {

/// One call of sample() or gather().
template <class W, int Axes>
struct Lookup {
  using Color = vec<W, 4>;
  using Address = __rt::Address;

  Image image;
  SamplerState state;

  /// In texels, which have their centres at halves.
  float3 point;
  int3 offset;
  uint layer;

  Lookup(const Image& of, SamplerState sampler, float3 coord, int3 shift,
         uint index)
      : image(of), state(sampler), point(coord), offset(shift), layer(index) {
    if (state.get(SamplerState::counts_pixels) == 0) {
      point *= float3(size());
    }
  }

  int3 size() const {
    return {int(image.layout.width), int(image.layout.height),
            int(image.layout.depth)};
  }

  /// Kept far enough from the ends of int for neighbours to be added.
  int3 index_of(float3 whole) const {
    return int3(metal::clamp(whole, -0x1p30f, 0x1p30f)) + offset;
  }

  /// Notes a miss in `is_zero` or `is_border`, and gives an index inside.
  template <int Axis>
  uint addressed(int index, bool& is_zero, bool& is_border) const {
    const int count = size()[Axis];
    if constexpr (Axis >= Axes) {
      return Axis == Axes ? metal::min(layer, uint(count - 1)) : 0;
    }
    const auto mode = Address(state.get(SamplerState::address_x + Axis));
    if (mode == Address::repeat || mode == Address::mirror) {
      const int period = mode == Address::mirror ? 2 * count : count;
      int rest = index % period;
      rest += rest < 0 ? period : 0;
      return rest < count ? rest : period - 1 - rest;
    }
    const bool is_outside = uint(index) >= uint(count);
    is_zero |= mode == Address::zero && is_outside;
    is_border |= mode == Address::border && is_outside;
    return metal::min(metal::max(index, 0), count - 1);
  }

  Color fetch(int3 index) const {
    bool is_zero = false, is_border = false;
    const uint3 at = {addressed<0>(index.x, is_zero, is_border),
                      addressed<1>(index.y, is_zero, is_border),
                      addressed<2>(index.z, is_zero, is_border)};
    const auto border = __rt::Border(state.get(SamplerState::border));
    const W grey = border == __rt::Border::opaque_white;
    const W alpha = border != __rt::Border::transparent_black;
    const Color color = load_texel<W>(image, at);
    return is_zero     ? blank<W>(image.layout.format)
           : is_border ? Color{grey, grey, grey, alpha}
                       : color;
  }

  template <int Axis>
  Color blend(int3 index, float3 share) const {
    if constexpr (Axis < 0) {
      return fetch(index);
    } else {
      const int3 step = {Axis == 0, Axis == 1, Axis == 2};
      return blend<Axis - 1>(index, share) * (1 - share[Axis]) +
             blend<Axis - 1>(index + step, share) * share[Axis];
    }
  }

  /// Catmull and Rom's weight for a texel at this distance, which is up to 2.
  static float cubic(float distance) {
    const float d = metal::abs(distance);
    return d <= 1 ? (1.5f * d - 2.5f) * d * d + 1
                  : ((2.5f - 0.5f * d) * d - 4) * d + 2;
  }

  Color blend_cubically(int3 index, float3 share) const {
    Color sum = 0;
    for (int tap = 0; tap < 1 << 2 * Axes; ++tap) {
      const int3 step = int3{tap & 3, tap >> 2 & 3, tap >> 4} - 1;
      const float3 distance = float3(step) - share;
      sum += fetch(index + step) *
             (cubic(distance.x) * (Axes > 1 ? cubic(distance.y) : 1) *
              (Axes > 2 ? cubic(distance.z) : 1));
    }
    return sum;
  }

  /// Metal filters no integers.
  Color sample(bool minifies) const {
    minifies = (minifies || state.get(SamplerState::always_minifies) != 0) &&
               state.get(SamplerState::never_minifies) == 0;
    const auto filter =
        __rt::Filter(minifies ? state.get(SamplerState::min_filter)
                              : state.get(SamplerState::mag_filter));
    if constexpr (one_of<W, float>) {
      const float3 corner = metal::floor(point - 0.5f);
      const float3 share = point - 0.5f - corner;
      if (filter == __rt::Filter::linear) {
        return blend<Axes - 1>(index_of(corner), share);
      }
      if (filter == __rt::Filter::bicubic) {
        return blend_cubically(index_of(corner), share);
      }
    }
    return fetch(index_of(metal::floor(point)));
  }

  /// Anticlockwise from the lower left.
  Color gather(metal::component wanted) const {
    const int3 corner = index_of(metal::floor(point - 0.5f));
    const int part = int(wanted) & 3;
    return {fetch(corner + int3{0, 1, 0})[part],
            fetch(corner + int3{1, 1, 0})[part],
            fetch(corner + int3{1, 0, 0})[part], fetch(corner)[part]};
  }

  // With one level, the level of detail only chooses between the two filters.
  bool minifies(metal::level option) const { return option.lod > 0; }
  bool minifies(metal::bias option) const { return option.value > 0; }
  bool minifies(metal::min_lod_clamp option) const { return option.lod > 0; }
  bool minifies(metal::gradient2d option) const {
    return minifies(
        metal::gradient3d(float3(option.dPdx, 0), float3(option.dPdy, 0)));
  }
  bool minifies(metal::gradient3d option) const {
    return metal::length_squared(option.dPdx * float3(size())) > 1 ||
           metal::length_squared(option.dPdy * float3(size())) > 1;
  }
};

}  // namespace __ml
